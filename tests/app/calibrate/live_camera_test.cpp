#include <csignal>

#include "tests/app/calibrate/calibrate_fixture.h"
#include "tests/support/eventually.h"
#include "tests/support/loopback.h"

namespace undistort::test {
namespace {

class CalibrateLive : public CalibrateFixture {
 protected:
  // A camera that shows these poses over and over.
  std::unique_ptr<Process> serve(int poses) const {
    const BoardStudio studio = studio_for(lens_);
    studio.photograph(studio.tour(poses), path() / "in");
    return std::make_unique<Process>(
        split("ffmpeg -nostdin -v error -re -stream_loop 30 -framerate 3 -i in/%02d.pgm -c:v mjpeg -q:v 2 -f mpjpeg " +
              url_ + "?listen=1"),
        "", path());
  }

  const Camera lens_ = fisheye_lens(frame);
  const std::string url_ = "tcp://127.0.0.1:" + std::to_string(free_port());
};

TEST_F(CalibrateLive, ItAdvisesAndEndsOnceItHasEnough) {
  const auto camera = serve(31);
  const Outcome outcome = start(url_ + " --wait --duration 100 -o lens.yaml")->wait();
  ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("views; move the board into"));
  EXPECT_THAT(outcome.err, HasSubstr("has seen enough"));
  EXPECT_NEAR(camera_in("lens.yaml").focal_length().x, lens_.focal_length().x, 0.5);
}

TEST_F(CalibrateLive, ASignalEndsTheFilmingAndTheViewsSoFarAreUsed) {
  const auto camera = serve(13);
  const auto run = start(url_ + " --wait -o lens.yaml");
  ASSERT_TRUE(eventually([&] { return testing::Value(run->err(), testing::ContainsRegex("1[23] views")); }, 60))
      << run->err();
  run->send_signal(SIGINT);
  const Outcome outcome = run->wait();
  ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_NEAR(camera_in("lens.yaml").focal_length().x, lens_.focal_length().x, 0.5);
}

TEST_F(CalibrateLive, BareFramesComeThroughAPipe) {
  const BoardStudio studio = studio_for(lens_);
  studio.photograph(studio.tour(13), path() / "in");
  tool("mkfifo frames");
  const Process camera(
      split("ffmpeg -nostdin -v error -y -re -stream_loop 1 -framerate 3 -i in/%02d.pgm -f rawvideo frames"), "",
      path());
  succeed("frames --input-format gray --frame-size 640x480 -o lens.yaml");
  EXPECT_NEAR(camera_in("lens.yaml").focal_length().x, lens_.focal_length().x, 0.5);
}

TEST_F(CalibrateLive, TheDurationEndsItAndFailuresKeepPasswordsHidden) {
  const auto camera = serve(3);
  expect_refusal(url_ + " --wait --duration 3 -o lens.yaml", 1, "it takes 8");
  const std::string closed = "rtsp://viewer:hunter2@127.0.0.1:" + std::to_string(free_port());
  EXPECT_THAT(expect_refusal(closed + " -o lens.yaml", 1, "refused").err, testing::Not(HasSubstr("hunter2")));
  expect_refusal(closed + " --wait --duration 0.3 -o lens.yaml", 1, "no picture");
  expect_refusal(closed + " in -o lens.yaml", 2, "must be the only input");
}

}  // namespace
}  // namespace undistort::test
