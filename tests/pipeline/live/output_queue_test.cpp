#include "pipeline/live/output/output_queue.h"

#include <gtest/gtest.h>

#include "pipeline/ffmpeg/compat.h"
#include "tests/support/eventually.h"

namespace undistort::test {
namespace {

// A frame that lasts an hour stays fresh however slowly the test runs.
constexpr double short_period = 0.2;
constexpr double long_period = 3600;

class OutputQueues : public testing::Test {
 protected:
  // Returns the frame's time.
  std::int64_t push(double period) {
    FramePtr frame = new_frame();
    const std::int64_t time = frame->pts = end_;
    set_frame_duration(*frame, std::llround(1e6 * period));
    end_ += frame_duration(*frame);
    queue.push(std::make_shared<Shot>(std::move(frame), nullptr, 0, 0));
    return time;
  }
  std::int64_t take_fresh() {
    queue.wait_for_fresh_frame();
    return queue.take().shot->source->pts;
  }
  void fall_behind() {
    push(0.001);
    pause_for(0.002);
    push(0.001);
    queue.take();
    ASSERT_EQ(queue.drops().slow, 1);
  }

  OutputQueue queue;

 private:
  std::int64_t end_ = 0;
};

TEST_F(OutputQueues, AnOutputThatIsBehindGetsNoFrameThatHasAged) {
  fall_behind();
  pause_for(short_period);
  push(short_period);
  pause_for(short_period / 2);
  const std::int64_t newest = push(short_period);
  EXPECT_EQ(take_fresh(), newest);
  EXPECT_EQ(queue.drops().slow, 2);
}

TEST_F(OutputQueues, AnOutputThatHasCaughtUpGetsAWholeBurst) {
  fall_behind();
  const std::array burst{push(long_period), push(long_period), push(long_period)};
  for (const std::int64_t time : burst) EXPECT_EQ(take_fresh(), time);
  EXPECT_EQ(queue.drops().slow, 1);
}

TEST_F(OutputQueues, OnePauseCostsAnOutputNoFrame) {
  queue.set_patience(long_period);
  const std::array waiting{push(short_period), push(short_period)};
  pause_for(short_period / 2);
  for (const std::int64_t time : waiting) EXPECT_EQ(take_fresh(), time);
  EXPECT_EQ(queue.drops().slow, 0);
}

}  // namespace
}  // namespace undistort::test
