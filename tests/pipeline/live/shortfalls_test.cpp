#include "pipeline/live/shortfalls.h"

#include <gmock/gmock.h>

namespace undistort::test {
namespace {

// A camera and a recording, with nothing wrong.
class Shortfalls : public testing::Test {
 protected:
  Shortfalls() {
    report.stats.frames = 100;
    report.is_connected = true;
    report.outputs.push_back({.name = "out", .is_recording = true});
  }
  std::string found() const {
    std::string text;
    for (const std::string& line : find_shortfalls(source, report)) text += line;
    return text;
  }

  SourceEnding source{.name = "in", .cause = SourceEnding::Cause::interruption, .frame_period = 0.04, .timeout = 5};
  LiveReport report;
};

TEST_F(Shortfalls, ASourceThatHasStalledCountsBeforeItsTimeout) {
  source.silence = 1.5;
  EXPECT_EQ(found(), "");
  source.silence = 3;
  EXPECT_EQ(found(), "in: gave no frame in the last 3.0 s");
  source.is_pipe = true;
  EXPECT_EQ(found(), "");
  source.cause = SourceEnding::Cause::overdue;
  EXPECT_NE(found(), "");
  source.frame_period = 2;
  EXPECT_EQ(found(), "");
}

TEST_F(Shortfalls, ARecordingMayLackOnlyTheFramesThatAnInterruptionCutOff) {
  report.outputs[0].dropped_as_slow = report.outputs[0].dropped_at_end = 5;
  EXPECT_EQ(found(), "");
  report.outputs[0].dropped_while_down = 2;
  report.drops.slow_decoder = 1;
  EXPECT_EQ(found(), "out: lacks 3 of the source's frames");
}

TEST_F(Shortfalls, OtherOutputsMayMissACamerasFramesButNotStoredOnes) {
  report.outputs[0] = {.name = "out", .dropped_as_slow = 5};
  source.cause = SourceEnding::Cause::played_out;
  EXPECT_EQ(found(), "");
  source.was_stored = true;
  EXPECT_EQ(found(), "out: lacks 5 of the source's frames");
}

}  // namespace
}  // namespace undistort::test
