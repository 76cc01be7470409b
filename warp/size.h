#pragma once

#include <string>

namespace undistort {

// Frames, in and out, are refused past this many pixels a side.
inline constexpr int max_frame_side = 16384;

struct Size {
  int width = 0;
  int height = 0;
  bool operator==(const Size&) const = default;
};

inline std::string to_string(Size size) { return std::to_string(size.width) + "x" + std::to_string(size.height); }

}  // namespace undistort
