#include "pipeline/live/output/output_queue.h"

#include <gtest/gtest.h>

#include <future>

#include "pipeline/ffmpeg/compat.h"

namespace undistort::test {
namespace {

class OutputQueues : public testing::Test {
 protected:
  static constexpr double period = 0.01;

  OutputQueues() { queue.set_state(OutputQueue::State::up); }

  // Returns the frame's time.
  std::int64_t push() {
    FramePtr frame = new_frame();
    const std::int64_t time = frame->pts = end_;
    set_frame_duration(*frame, std::llround(1e6 * period));
    end_ += frame_duration(*frame);
    queue.push(std::make_shared<Shot>(std::move(frame), nullptr, now, 0));
    return time;
  }
  void push_in_real_time(int frames) {
    for (int i = 0; i < frames; ++i, now += period) push();
  }
  std::int64_t take_fresh() {
    queue.wait_for_fresh_frame();
    return queue.take().shot->source->pts;
  }
  void fall_behind() {
    push();
    now += 2 * period;
    push();
    queue.take();
    ASSERT_EQ(queue.drops().slow, 1);
  }
  void replay() {
    pace.expect_recording();
    pace.begin_connection(SourcePace::Kind::replay, 1, true);
  }

  std::atomic<double> now = 0;
  SourcePace pace{[this] { return now.load(); }};
  OutputQueue queue{pace};

 private:
  std::int64_t end_ = 0;
};

TEST_F(OutputQueues, AnOutputThatIsBehindGetsNoFrameThatHasAged) {
  fall_behind();
  now += period;
  push();
  now += period / 2;
  const std::int64_t newest = push();
  EXPECT_EQ(take_fresh(), newest);
  EXPECT_EQ(queue.drops().slow, 2);
}

TEST_F(OutputQueues, AnOutputThatHasCaughtUpGetsAWholeBurst) {
  fall_behind();
  const std::array burst{push(), push(), push()};
  for (const std::int64_t time : burst) EXPECT_EQ(take_fresh(), time);
  EXPECT_EQ(queue.drops().slow, 1);
}

TEST_F(OutputQueues, PatienceRidesOutAPauseButBecomesNoStandingDelay) {
  queue.set_rules({.patience = 0.5});
  push_in_real_time(45);
  EXPECT_EQ(queue.drops().slow, 0);
  push_in_real_time(10);
  EXPECT_GE(queue.drops().slow, 53);
}

TEST_F(OutputQueues, ARecordingKeepsItsPatienceAndAtTheEndAllThatIsLeft) {
  queue.set_rules({.patience = 1, .is_recording = true});
  push_in_real_time(150);
  const std::int64_t dropped = queue.drops().slow;
  EXPECT_NEAR(dropped, 50, 1);
  queue.close();
  now += 100;
  while (!queue.is_finished()) queue.take();
  EXPECT_EQ(queue.drops().slow, dropped);
}

TEST_F(OutputQueues, AReplayWaitsForARecording) {
  replay();
  queue.set_rules({.patience = 1, .is_recording = true});
  constexpr int frames = 1000;
  std::future<void> source = std::async(std::launch::async, [this] { push_in_real_time(frames); });
  for (int i = 0; i < frames; ++i) {
    while (!queue.wait_for_frame(1)) {
    }
    EXPECT_LE(now, (i + 252) * period);  // The source has been held back.
    ASSERT_EQ(queue.take().shot->source->pts, std::llround(1e6 * period) * i);
  }
}

TEST_F(OutputQueues, AReplayWaitsForNoOtherOutput) {
  replay();
  push_in_real_time(1000);
  EXPECT_GE(queue.drops().slow, 998);
}

TEST_F(OutputQueues, StoredDataWaitsForAFirstReaderOnlySoLongAndNeverForAFailedOutput) {
  pace.begin_connection(SourcePace::Kind::unknown, 1, true);
  queue.set_rules({.wait_for_reader = 5});
  queue.set_state(OutputQueue::State::connecting);
  push_in_real_time(100);
  pace.end_connection();
  EXPECT_TRUE(queue.is_awaited());
  now += 5;
  EXPECT_FALSE(queue.is_awaited());
  queue.set_state(OutputQueue::State::up);
  EXPECT_TRUE(queue.is_awaited());
  queue.set_state(OutputQueue::State::down);
  EXPECT_FALSE(queue.is_awaited());
}

}  // namespace
}  // namespace undistort::test
