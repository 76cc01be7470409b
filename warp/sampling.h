#pragma once

#include <array>
#include <cstdint>

namespace undistort {

// Cubic is Catmull-Rom; Lanczos has three lobes. `automatic` is nearest for depth and labels, and otherwise cubic.
enum class Interpolation : std::uint8_t { nearest, linear, cubic, lanczos, automatic };

// What the samples mean. Depth is the distance along the camera's axis, and so changes in a view that is turned.
// With `automatic`, a file or a stream of one channel is judged by its values and its name. Frames that are handed to
// an Undistorter are then pictures.
enum class Content : std::uint8_t { automatic, picture, depth, labels };

struct Sampling {
  Interpolation interpolation = Interpolation::automatic;
  // Widens the filter where the warp shrinks the picture. Nearest never filters.
  bool antialias = true;
  // For float RGB output: channels, which run from 0 to 1, are stored as (value - mean) / deviation.
  std::array<float, 3> mean{0, 0, 0};
  std::array<float, 3> deviation{1, 1, 1};
  Content content = Content::automatic;

  // The interpolation, with `automatic` settled.
  constexpr Interpolation filter() const {
    if (interpolation != Interpolation::automatic) return interpolation;
    return content == Content::depth || content == Content::labels ? Interpolation::nearest : Interpolation::cubic;
  }
};

}  // namespace undistort
