#pragma once

#include <type_traits>

#include "warp/lens/brown_distortion.h"
#include "warp/lens/projections.h"

namespace undistort {

// Agisoft's frame (pinhole) and fisheye (equidistant) models. k1 k2 k3 k4 p1 p2 p3 p4: k4 multiplies r^8, and p1 is
// OpenCV's p2.
template <class Projection>
class MetashapeLens final : public LensOf<MetashapeLens<Projection>> {
 public:
  explicit MetashapeLens(std::span<const double> c)
      : distortion_({.numerator = {1, c[0], c[1], c[2], c[3]}, .p1 = c[5], .p2 = c[4], .p3 = c[6], .p4 = c[7]},
                    std::is_same_v<Projection, PinholeLens> ? horizon_radius : std::numbers::pi) {}

  Vec2 project(Vec3 ray) const override { return distortion_.distort(projection_.project(ray)); }
  Vec3 unproject(Vec2 point) const override { return projection_.unproject(distortion_.undistort(point)); }

 private:
  Projection projection_;
  BrownDistortion distortion_;
};

}  // namespace undistort
