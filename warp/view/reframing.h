#pragma once

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "warp/lens/camera.h"
#include "warp/mapping.h"

// Where pixels go when a picture is resized, cropped or turned. Each function gives new_from_old.

namespace undistort {

// Equal but for the rounding of one side, as 1920x1080 and 854x480 are.
inline bool same_aspect(Size a, Size b) {
  return std::abs(a.width * b.height - a.height * b.width) <= std::max({a.width, a.height, b.width, b.height});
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
