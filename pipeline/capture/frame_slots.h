#pragma once

#include <deque>

#include "pipeline/ffmpeg/handles.h"

namespace undistort {

// Times for a container that stores only a row of slots, as AVI does: the Nth frame shown belongs in the Nth packet's.
// FFmpeg gives it the time of the packet that pushed it out of the decoder, which with B-frames is later.
class FrameSlots {
 public:
  // `delay` is how many frames the decoder holds back.
  explicit FrameSlots(int delay) : delay_(delay) {}

  // Takes each packet that goes to the decoder.
  void add(const AVPacket& packet) {
    if (packet.size > 0 && packet.dts != AV_NOPTS_VALUE) slots_.push_back(packet.dts);
  }

  // The time of the next frame from the decoder, or AV_NOPTS_VALUE.
  std::int64_t take(const AVFrame& frame) {
    // Slots further back than the delay are those of packets that gave no frame.
    while (std::ssize(slots_) > delay_ && slots_[delay_] < frame.pkt_dts) slots_.pop_front();
    if (slots_.empty()) return AV_NOPTS_VALUE;
    const std::int64_t time = slots_.front();
    slots_.pop_front();
    return time;
  }

 private:
  int delay_;
  std::deque<std::int64_t> slots_;
};

}  // namespace undistort
