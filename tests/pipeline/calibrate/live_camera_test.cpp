#include "pipeline/calibrate/capture/live_camera.h"

#include <gmock/gmock.h>

#include "tests/support/media.h"
#include "tests/support/process.h"

namespace undistort::test {
namespace {

TEST(CalibrateFilming, TheDurationIsByTheClock) {
  const MediaFolder folder;
  folder.tool("mkfifo frames");
  const Process camera(split("dd if=/dev/zero of=frames bs=3072 count=100000"), "", folder.path());
  CalibrateSettings settings;
  settings.live.input_format = "gray";
  settings.live.frame_size = Size{64, 48};
  settings.live.duration = 25;
  settings.live.network.timeout = 120;

  std::atomic<int> now = 1000;
  std::vector<std::string> advice;
  const CalibrateControl control{.on_advice =
                                     [&](const std::string& line) {
                                       advice.push_back(line);
                                       now += 10;
                                     },
                                 .clock = [&] { return now.load(); }};
  const BoardFinder finder(settings.board);
  Survey survey(finder, 1, true);
  survey_live_camera(Address((folder / "frames").string()), settings, control, survey);
  EXPECT_THAT(advice, testing::ElementsAreArray(std::vector<std::string>(3, "0 views; show it the board")));
}

}  // namespace
}  // namespace undistort::test
