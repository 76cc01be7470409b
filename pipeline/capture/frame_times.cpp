#include "pipeline/capture/frame_times.h"

#include <algorithm>
#include <numeric>

#include "pipeline/ffmpeg/compat.h"

namespace undistort {

void FrameTimes::push(FramePtr frame) {
  if (waiting_) settle(std::move(waiting_), frame->pts);
  if (frame->pts == AV_NOPTS_VALUE) {
    frame->pts = next_;
  } else if (may_wait_ && (last_ == AV_NOPTS_VALUE || frame->pts < last_ ||
                           frame->pts > av_sat_add64(next_, frame_duration(*frame) / 2))) {
    waiting_ = std::move(frame);
    return;
  }
  settle(std::move(frame), AV_NOPTS_VALUE);
}

void FrameTimes::finish() {
  if (waiting_) settle(std::move(waiting_), AV_NOPTS_VALUE);
}

FramePtr FrameTimes::pop() {
  if (settled_.empty()) return nullptr;
  FramePtr frame = std::move(settled_.front());
  settled_.pop_front();
  return frame;
}

void FrameTimes::settle(FramePtr frame, std::int64_t following) {
  const bool is_first = last_ == AV_NOPTS_VALUE;
  const bool has_neighbours = following != AV_NOPTS_VALUE && following > last_;
  if (has_neighbours ? frame->pts > following || frame->pts < last_ : frame->pts < last_ && may_wait_) {
    // A run of frames that all lie too early is no outlier, and gives way to the later ones as soon as it can.
    const bool is_run = !has_neighbours && following != AV_NOPTS_VALUE;
    found_outlier_ |= !is_run;
    if (is_first) {
      frame->pts = av_sat_sub64(following, frame_duration(*frame));
    } else if (!is_run) {
      frame->pts = !has_neighbours || next_ < following ? next_ : std::midpoint(last_, following);
    }
  }
  last_ = frame->pts = std::max(frame->pts, av_sat_add64(last_, 1));
  next_ = av_sat_add64(last_, frame_duration(*frame));
  settled_.push_back(std::move(frame));
}

}  // namespace undistort
