#pragma once

#include "warp/lens/lens.h"

namespace undistort {

// Fitzgibbon's division model, which is defined from the picture to the ray: ray = (m, 1 + k |m|^2).
class DivisionLens final : public LensOf<DivisionLens> {
 public:
  explicit DivisionLens(std::span<const double> c) : k_(c[0]) {}

  Vec2 project(Vec3 ray) const override {
    const Vec2 across{ray.x, ray.y};
    const double depth = ray.z + std::sqrt(ray.z * ray.z - 4 * k_ * dot(across, across));
    return depth > 0 ? across * (2 / depth) : no_point;
  }

  Vec3 unproject(Vec2 point) const override {
    const double bend = k_ * dot(point, point);
    return bend < 1 ? Vec3{point.x, point.y, 1 + bend} : no_ray;
  }

 private:
  double k_;
};

}  // namespace undistort
