#pragma once

#include "warp/size.h"
#include "warp/vector.h"

namespace undistort {

// Where a plane's samples lie in their picture: sample (i, j) is at origin + (i, j) * step, in full-size pixels.
struct Grid {
  Size size;
  Vec2 origin{0, 0};
  Vec2 step{1, 1};

  Vec2 picture_from_sample(Vec2 p) const { return {origin.x + p.x * step.x, origin.y + p.y * step.y}; }
  Vec2 sample_from_picture(Vec2 p) const { return {(p.x - origin.x) / step.x, (p.y - origin.y) / step.y}; }
};

}  // namespace undistort
