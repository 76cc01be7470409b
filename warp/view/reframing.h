#pragma once

#include <algorithm>
#include <cmath>
#include <memory>

#include "warp/lens/camera.h"
#include "warp/mapping.h"

// Where pixels go when a picture is resized, cropped or turned. Each function gives new_from_old.

namespace undistort {

// How many pixels the shorter side of the smaller frame is from giving it the other's shape.
inline double aspect_gap(Size a, Size b) {
  return std::abs(1.0 * a.width * b.height - 1.0 * a.height * b.width) /
         std::max({a.width, a.height, b.width, b.height});
}

// Equal but for rounding a side to whole pixels, as 1920x1080 and 854x480 are.
inline bool same_aspect_to_a_pixel(Size a, Size b) { return aspect_gap(a, b) <= 1; }

// Codecs work in blocks of this many pixels a side.
inline constexpr int macroblock_side = 16;

// Equal but for rounding a side to a codec's blocks, as 1920x1080, 1920x1088, 848x480 and 864x480 are.
inline bool same_aspect(Size a, Size b) {
  constexpr double tolerance = 0.013;
  const double ratio = 1.0 * a.width * b.height / (1.0 * a.height * b.width);
  return same_aspect_to_a_pixel(a, b) || (aspect_gap(a, b) <= macroblock_side && std::abs(std::log(ratio)) < tolerance);
}

// Scales about the centres of the two frames.
constexpr Affine2 scaling(Size from, Size to, Vec2 scale) {
  const Mat2 linear{{scale.x, 0}, {0, scale.y}};
  return {linear, frame_center(to) - linear * frame_center(from)};
}

constexpr Vec2 size_ratio(Size from, Size to) { return {1.0 * to.width / from.width, 1.0 * to.height / from.height}; }

// Edge to edge: x' = (x + 0.5) s - 0.5.
constexpr Affine2 stretching(Size from, Size to) { return scaling(from, to, size_ratio(from, to)); }

// Scales evenly until the new frame is covered, and cuts off the rest on both sides.
constexpr Affine2 cropping(Size from, Size to) {
  const Vec2 ratio = size_ratio(from, to);
  return scaling(from, to, Vec2{1, 1} * std::max(ratio.x, ratio.y));
}

// Scales evenly until it fits into the new frame, which shows more on both sides.
constexpr Affine2 extending(Size from, Size to) {
  const Vec2 ratio = size_ratio(from, to);
  return scaling(from, to, Vec2{1, 1} * std::min(ratio.x, ratio.y));
}

constexpr Size turned(Size size, int quarter_turns) {
  return quarter_turns % 2 == 0 ? size : Size{size.height, size.width};
}

// Clockwise; a negative count turns the other way.
constexpr Affine2 turning(Size from, int quarter_turns) {
  Mat2 linear;
  for (int i = 0; i < (quarter_turns & 3); ++i) linear = Mat2{{0, -1}, {1, 0}} * linear;
  return {linear, frame_center(turned(from, quarter_turns)) - linear * frame_center(from)};
}

struct Reframing {
  Affine2 new_from_old;
  Size size;
};

// The same mapping, between frames that have been resized, cropped or turned.
std::shared_ptr<const Mapping> reframed(std::shared_ptr<const Mapping> mapping, const Reframing& source,
                                        const Reframing& output);

}  // namespace undistort
