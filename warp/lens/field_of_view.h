#pragma once

#include "warp/error.h"
#include "warp/lens/projections.h"

namespace undistort {

// Devernay and Faugeras's FOV model: r_d = atan(2 r tan(w / 2)) / w. That is an equidistant lens, behind a stretch of
// the ray. With w = 0 it is a pinhole, which make_lens() builds instead.
class FieldOfViewLens final : public LensOf<FieldOfViewLens> {
 public:
  explicit FieldOfViewLens(std::span<const double> c) : w_(std::abs(c[0])), stretch_(2 * std::tan(w_ / 2)) {
    if (w_ >= std::numbers::pi) throw UsageError("w must be less than pi");
  }

  Vec2 project(Vec3 ray) const override {
    return ray.z > 0 ? equidistant_.project({ray.x * stretch_, ray.y * stretch_, ray.z}) * (1 / w_) : no_point;
  }

  Vec3 unproject(Vec2 point) const override {
    const Vec3 ray = equidistant_.unproject(point * w_);
    return ray.z > 0 ? Vec3{ray.x / stretch_, ray.y / stretch_, ray.z} : no_ray;
  }

  Vec2 central_gain() const override { return Vec2{1, 1} * (stretch_ / w_); }

 private:
  EquidistantLens equidistant_;
  double w_;
  double stretch_;
};

}  // namespace undistort
