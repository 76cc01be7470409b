#pragma once

#include "warp/error.h"
#include "warp/lens/lens.h"

namespace undistort {

// Khomutenko's EUCM: m = (x, y) / (alpha d + (1 - alpha) z), with d^2 = beta (x^2 + y^2) + z^2.
class ExtendedUnifiedLens final : public LensOf<ExtendedUnifiedLens> {
 public:
  explicit ExtendedUnifiedLens(std::span<const double> c) : ExtendedUnifiedLens(c[0], c[1]) {}
  ExtendedUnifiedLens(double alpha, double beta)
      : alpha_(alpha), beta_(beta), rear_limit_(alpha > 0.5 ? (1 - alpha) / alpha : alpha / (1 - alpha)) {
    if (alpha < 0 || alpha > 1) throw UsageError("alpha must lie between 0 and 1");
    if (beta <= 0) throw UsageError("beta must be positive");
  }

  Vec2 project(Vec3 ray) const override {
    const Vec2 across{ray.x, ray.y};
    const double d = std::sqrt(beta_ * dot(across, across) + ray.z * ray.z);
    return ray.z > -rear_limit_ * d ? across * (1 / (alpha_ * d + (1 - alpha_) * ray.z)) : no_point;
  }

  Vec3 unproject(Vec2 point) const override {
    const double r2 = beta_ * dot(point, point);
    const double discriminant = 1 - (2 * alpha_ - 1) * r2;
    if (!(discriminant > 0)) return no_ray;
    return {point.x, point.y, (1 - alpha_ * alpha_ * r2) / (alpha_ * std::sqrt(discriminant) + 1 - alpha_)};
  }

 private:
  double alpha_;
  double beta_;
  double rear_limit_;
};

}  // namespace undistort
