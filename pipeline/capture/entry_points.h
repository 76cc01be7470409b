#pragma once

#include <set>

#include "pipeline/ffmpeg/handles.h"

namespace undistort {

enum class Entry : std::uint8_t {
  none,
  closed,   // A new decoder gives the same frames from here on as one that began at the start.
  open,     // The same, but for the leading pictures that follow it.
  leading,  // Shown before the last entry point, and may refer to pictures before it.
};

// Finds where a video can be split. It goes by the coded data, since containers also mark gradual refreshes, and at
// times every frame, as key frames.
class EntryFinder {
 public:
  explicit EntryFinder(const AVCodecParameters& parameters);

  // Takes every packet, in order.
  Entry classify(const AVPacket& packet);

 private:
  Entry classify_units(const AVPacket& packet);

  const AVCodecParameters& parameters_;
  int length_bytes_ = 0;                               // Before each NAL unit; 0 if start codes separate them.
  std::set<std::string, std::less<>> parameter_sets_;  // Those that packets have carried.
  bool is_splittable_ = true;
  bool knows_display_order_;
};

}  // namespace undistort
