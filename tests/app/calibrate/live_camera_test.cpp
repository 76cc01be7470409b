#include <csignal>

#include "tests/app/calibrate/calibrate_fixture.h"
#include "tests/support/eventually.h"
#include "tests/support/loopback.h"

namespace undistort::test {
namespace {

class CalibrateLive : public CalibrateFixture {
 protected:
  // A camera that shows these poses in turn. A pipe's writer is made to wait, and at least every eighth frame is
  // searched, so that with 16 of each no pose is missed however busy the machine is.
  std::unique_ptr<Process> film(int poses, const std::string& input_options, const std::string& output) const {
    const BoardStudio studio = studio_for(lens_);
    studio.photograph(studio.tour(poses), path() / "in");
    tool("mkfifo frames");
    return std::make_unique<Process>(
        split("ffmpeg -nostdin -v error -y " + input_options + " -framerate 1 -i in/%02d.pgm " + output), "", path());
  }

  const Camera lens_ = fisheye_lens(frame);
  const std::string to_pipe_ = "-vf fps=16 -f rawvideo frames";
  const std::string from_pipe_ = "frames --input-format gray --frame-size 640x480 --timeout 120 -o lens.yaml";
};

TEST_F(CalibrateLive, ItAdvisesAndEndsOnceItHasEnough) {
  const auto camera = film(31, "-stream_loop -1", to_pipe_);
  const Outcome outcome = start(from_pipe_)->wait();
  ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("1 view; move the board into"));
  EXPECT_THAT(outcome.err, HasSubstr("has seen enough"));
  EXPECT_NEAR(camera_in("lens.yaml").focal_length().x, lens_.focal_length().x, 0.5);
}

TEST_F(CalibrateLive, ASignalEndsTheFilmingAndTheViewsSoFarAreUsed) {
  const auto camera = film(13, "-stream_loop -1", to_pipe_);
  const auto run = start(from_pipe_);
  ASSERT_TRUE(eventually([&] { return testing::Value(run->err(), testing::ContainsRegex("1[23] views")); }, 240))
      << run->err();
  run->send_signal(SIGINT);
  const Outcome outcome = run->wait();
  ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_NEAR(camera_in("lens.yaml").focal_length().x, lens_.focal_length().x, 0.5);
}

TEST_F(CalibrateLive, ARecordingThatComesThroughAPipeAtOnceIsSearchedToItsEnd) {
  const auto camera = film(13, "", to_pipe_);
  EXPECT_GE(succeed(from_pipe_)["cameras"][0]["searched"], 2 * 13);
  EXPECT_NEAR(camera_in("lens.yaml").focal_length().x, lens_.focal_length().x, 0.5);
}

TEST_F(CalibrateLive, AStreamIsSearched) {
  const std::string url = "tcp://127.0.0.1:" + std::to_string(free_port());
  const auto camera = film(1, "-re -stream_loop 240", "-vf fps=5 -c:v mjpeg -q:v 2 -f mpjpeg " + url + "?listen=1");
  const auto run = start(url + " --wait -o lens.yaml");
  ASSERT_TRUE(eventually([&] { return testing::Value(run->err(), HasSubstr("1 view;")); }, 240)) << run->err();
  run->send_signal(SIGINT);
  const Outcome outcome = run->wait();
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(outcome.err, HasSubstr("it takes 8 sharp, different views of the board, and this has 1"));
}

TEST_F(CalibrateLive, FailuresKeepPasswordsHidden) {
  const std::string closed = "rtsp://viewer:hunter2@127.0.0.1:" + std::to_string(free_port());
  EXPECT_THAT(expect_refusal(closed + " -o lens.yaml", 1, "refused").err, testing::Not(HasSubstr("hunter2")));
  expect_refusal(closed + " --wait --duration 0.3 -o lens.yaml", 1, "no picture");
  expect_refusal(closed + " in -o lens.yaml", 2, "must be the only input");
}

}  // namespace
}  // namespace undistort::test
