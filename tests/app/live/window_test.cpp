#include <sys/stat.h>

#include <opencv2/core.hpp>

#include "tests/app/live/live_fixture.h"

namespace undistort::test {
namespace {

// On a virtual screen, where the window is 640x480 and in the middle.
class LiveWindow : public LiveFixture {
 protected:
  void SetUp() override {
    if (spawn("which Xvfb xdotool")->wait().exit_code != 0) GTEST_SKIP() << "Xvfb and xdotool are not installed";
    screen_ = spawn("Xvfb -displayfd 1 -screen 0 800x600x24 -nolisten tcp -noreset -fbdir .");
    ASSERT_TRUE(eventually([&] { return screen_->out().ends_with('\n'); })) << screen_->err();
    on_screen_ = "env DISPLAY=:" + split(screen_->out(), '\n').at(0) + " ";
    write_lens("lens.yaml", -0.2, {640, 480});
    ffmpeg("-f lavfi -i smptebars=s=640x480:r=5:d=1,drawgrid=w=80:h=80:t=3:c=white -qp 0 -preset ultrafast short.mp4");
    ffmpeg("-stream_loop 100 -i short.mp4 -c copy in.mp4");
  }
  void TearDown() override {
    if (screen_) screen_->send_signal(SIGTERM);  // Lets it remove its socket.
    if (screen_) screen_->wait();
  }

  cv::Mat picture(const std::string& file, const std::string& filter = "null") const {
    std::string bytes = ffmpeg("-i " + file + " -vf " + filter + " -frames:v 1 -pix_fmt rgb24 -f rawvideo -");
    return cv::Mat(480, 640, CV_8UC3, bytes.data()).clone();
  }
  cv::Mat corrected(const std::string& options = "") const {
    tool(undistort_program() + " file short.mp4 -c lens.yaml --duration 0.1 --overwrite -o expected.png " + options);
    return picture("expected.png");
  }
  cv::Mat screenshot() const {
    write("shot.xwd", file_content(path() / "Xvfb_screen0"));
    return picture("shot.xwd", "crop=640:480");
  }
  // Chroma is scaled in ways of the renderer's own.
  bool comes_to_show(const cv::Mat& expected, const cv::Rect& area = {0, 0, 640, 480}) const {
    return eventually([&] { return cv::PSNR(screenshot()(area), expected(area)) > 27; });
  }
  void press(const std::string& key) const {
    tool(on_screen_ + "xdotool search --name ^undistort windowfocus --sync key " + key);
  }

  std::unique_ptr<Process> screen_;
  std::string on_screen_;
};

TEST_F(LiveWindow, KeysChangeTheWindowAndNotTheRecording) {
  const cv::Mat before = picture("short.mp4");
  const cv::Mat after = corrected();
  ASSERT_LT(cv::PSNR(before, after), 20);
  const auto live = start("in.mp4 --display -o out.mkv", on_screen_);
  ASSERT_TRUE(comes_to_show(after)) << live->err();

  press("b");
  EXPECT_TRUE(comes_to_show(before, {0, 0, 318, 480}));
  EXPECT_TRUE(comes_to_show(after, {322, 0, 318, 480}));
  press("b g");
  EXPECT_TRUE(eventually([&] { return cv::mean(screenshot().row(200)) == cv::Scalar(0, 255, 0); }));
  press("g minus minus");
  ASSERT_TRUE(logs(*live, "shows --fov", 2));
  const std::string log = live->err();
  const cv::Mat narrower = corrected(split(log.substr(log.rfind("--fov")), '\n').at(0));
  ASSERT_LT(cv::PSNR(narrower, after), 20);
  EXPECT_TRUE(comes_to_show(narrower));

  press("s");
  ASSERT_TRUE(logs(*live, "saved snapshot-"));
  EXPECT_EQ(cv::norm(picture(*names().lower_bound("snapshot-")), narrower), 0);
  press("0");
  EXPECT_TRUE(comes_to_show(after));
  press("q");
  ASSERT_TRUE(eventually([&] { return live->has_ended(); }));
  EXPECT_EQ(live->wait().exit_code, 0);
  tool(undistort_program() + " file short.mp4 -c lens.yaml -o expected.y4m");
  EXPECT_GT(worst_psnr("out.mkv", "expected.y4m"), 38);
}

TEST_F(LiveWindow, TheRecordingOutlivesTheDisplay) {
  const auto live = start("in.mp4 --display -o out.mkv", on_screen_);
  ASSERT_TRUE(comes_to_show(corrected()));
  screen_->send_signal(SIGTERM);
  ASSERT_TRUE(logs(*live, "the display has gone"));
  EXPECT_TRUE(grows("out.mkv", 4));
  stop(*live, 3);
}

TEST_F(LiveWindow, AFrozenDisplayDoesNotHoldTheEndBack) {
  const auto live = start("in.mp4 --display -o out.mkv", on_screen_);
  ASSERT_TRUE(comes_to_show(corrected()));
  screen_->send_signal(SIGSTOP);
  EXPECT_TRUE(grows("out.mkv", 4));
  stop(*live);
  screen_->send_signal(SIGCONT);
  EXPECT_EQ(stats()["outputs"][0]["frames"], frame_count("out.mkv"));
}

TEST_F(LiveWindow, AFileIsShownWhileItIsCorrectedAndQuittingInterruptsIt) {
  mkfifo((path() / "in").c_str(), 0600);
  const auto sender = send("-i in.mp4 -f yuv4mpegpipe in");
  const auto file = spawn(on_screen_ + undistort_program() + " file in -c lens.yaml -o out.mp4 --display");
  ASSERT_TRUE(comes_to_show(corrected())) << file->err();
  press("Escape");
  ASSERT_TRUE(logs(*file, "they are in out.partial.mp4"));
  EXPECT_EQ(file->wait().exit_code, 1);
  tool(on_screen_ + undistort_program() + " file short.mp4 -c lens.yaml -o whole.mp4 --display");
  EXPECT_EQ(frame_count("whole.mp4"), 5);
}

using LiveWithoutDisplay = LiveFixture;

TEST_F(LiveWithoutDisplay, SaysSo) {
  ffmpeg(bars + "in.mp4");
  for (const char* command : {"live", "file"}) {
    const Outcome outcome =
        spawn(fmt::format("env -u DISPLAY -u WAYLAND_DISPLAY {} {} in.mp4 -c lens.yaml --display -o out.mkv",
                          undistort_program(), command))
            ->wait();
    EXPECT_EQ(outcome.exit_code, 2);
    EXPECT_THAT(split(outcome.err, '\n'), testing::ElementsAre(HasSubstr("there is no display")));
    EXPECT_FALSE(names().contains("out.mkv"));
  }
}

}  // namespace
}  // namespace undistort::test
