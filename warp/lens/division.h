#pragma once

#include "warp/lens/lens.h"

namespace undistort {

// Fitzgibbon's division model, which is defined from the picture to the ray: ray = (m, 1 + k |m|^2). OpenICC measures
// |m| in pixels, so there y counts 1 + stretch times as much as x.
class DivisionLens final : public LensOf<DivisionLens> {
 public:
  explicit DivisionLens(std::span<const double> c) : k_(c[0]), y_weight_((1 + c[1]) * (1 + c[1])) {}

  Vec2 project(Vec3 ray) const override {
    const Vec2 across{ray.x, ray.y};
    const double depth = ray.z + std::sqrt(ray.z * ray.z - 4 * bend(across));
    return depth > 0 ? across * (2 / depth) : no_point;
  }

  Vec3 unproject(Vec2 point) const override {
    return bend(point) < 1 ? Vec3{point.x, point.y, 1 + bend(point)} : no_ray;
  }

 private:
  double bend(Vec2 p) const { return k_ * (p.x * p.x + y_weight_ * p.y * p.y); }

  double k_;
  double y_weight_;
};

}  // namespace undistort
