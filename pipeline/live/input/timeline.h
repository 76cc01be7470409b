#pragma once

#include <optional>
#include <vector>

#include "pipeline/ffmpeg/handles.h"

namespace undistort {

// One clock, in microseconds from the first frame, across all the connections to a source and all the jumps of its own
// clock. Sound moves with the video, which keeps the two in step.
class LiveTimeline {
 public:
  // A connection was made at this time, in steady seconds, with this nominal frame period.
  void begin_connection(double now, std::int64_t frame_period);

  // Moves a packet of stream 0 to this clock. One that has no time gets that of its arrival.
  void place_video(AVPacket& packet, double now);
  // False if the packet belongs to no part of the video.
  bool place_sound(AVPacket& packet);

 private:
  std::int64_t time_after_pause(double until) const;

  std::int64_t frame_period_ = 1;
  double connected_ = 0;
  std::optional<std::int64_t> offset_;
  std::optional<std::int64_t> latest_;  // The furthest that the video has come.
  std::int64_t last_ = 0;               // Of the last video packet, which arrived at `last_arrival_`.
  double last_arrival_ = 0;
  bool had_decoding_time_ = true;
  std::vector<std::int64_t> last_sound_;  // For each stream.
};

}  // namespace undistort
