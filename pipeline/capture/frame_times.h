#pragma once

#include <deque>
#include <optional>

#include "pipeline/ffmpeg/handles.h"

namespace undistort {

// Makes the times of decoded frames rise strictly. A decoder gives frames in the order of showing, so this finds the
// outliers that Timeline cannot tell from B-frames: a frame that is out of order between two that are in order.
class FrameTimes {
 public:
  // A first frame that has no time gets `start`. If `may_wait`, a frame that is off its beat waits for the next.
  FrameTimes(std::int64_t start, bool may_wait) : next_(start), may_wait_(may_wait) {}

  // The frame has a duration above 0. If it has no time, it follows the one before.
  void push(FramePtr frame);
  // No more will come.
  void finish();
  // Null if more must be pushed first.
  FramePtr pop();

  // The time of the latest frame that is settled, or AV_NOPTS_VALUE.
  std::int64_t last() const { return last_; }
  // Whether an outlier has been moved since the last call.
  bool take_outlier() { return std::exchange(found_outlier_, false); }

 private:
  void settle(FramePtr frame, std::int64_t following);

  std::int64_t last_ = AV_NOPTS_VALUE;
  std::int64_t next_;
  const bool may_wait_;
  bool found_outlier_ = false;
  FramePtr waiting_;
  std::deque<FramePtr> settled_;
};

}  // namespace undistort
