#pragma once

#include <array>
#include <cstdint>

namespace undistort {

// Cubic is Catmull-Rom; Lanczos has three lobes.
enum class Interpolation : std::uint8_t { nearest, linear, cubic, lanczos };

struct Sampling {
  Interpolation interpolation = Interpolation::cubic;
  // Widens the filter where the warp shrinks the picture. Nearest never filters.
  bool antialias = true;
  // For float RGB output: channels, which run from 0 to 1, are stored as (value - mean) / deviation.
  std::array<float, 3> mean{0, 0, 0};
  std::array<float, 3> deviation{1, 1, 1};
};

}  // namespace undistort
