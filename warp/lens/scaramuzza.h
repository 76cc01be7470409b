#pragma once

#include "warp/error.h"
#include "warp/lens/polynomial.h"
#include "warp/lens/projections.h"

namespace undistort {

// OCamCalib's model, in focal lengths: ray = (m, P(|m|)), with P = a0 + a1 r + a2 r^2 + ... The toolbox also stores a
// polynomial fitted to the inverse. Solving P itself instead makes both directions agree.
class ScaramuzzaLens final : public LensOf<ScaramuzzaLens> {
 public:
  explicit ScaramuzzaLens(std::span<const double> a) : depth_({a.begin(), a.end()}) {
    if (a[0] <= 0) throw UsageError("a0 must be positive");
    // The angle from the axis rises while P - r P' is positive.
    const std::vector<double> folds = (depth_ - Polynomial({0, 1}) * depth_.derivative()).roots(0, horizon_radius);
    limit_ = folds.empty() ? horizon_radius : folds.front();
    limit_depth_ = depth_.at(limit_).value;
  }

  Vec2 project(Vec3 ray) const override {
    const Vec2 across{ray.x, ray.y};
    const double r = norm(across);
    if (r == 0) return ray.z > 0 ? across : no_point;
    if (!(limit_ * ray.z >= r * limit_depth_)) return no_point;
    const auto miss = [&](double radius) {
      const ValueAndSlope depth = depth_.at(radius);
      return ValueAndSlope{radius * ray.z - r * depth.value, ray.z - r * depth.slope};
    };
    return across * (bracketed_root(miss, 0, limit_, std::atan2(r, ray.z)) / r);
  }

  Vec3 unproject(Vec2 point) const override {
    const double r = norm(point);
    return r <= limit_ ? Vec3{point.x, point.y, depth_.at(r).value} : no_ray;
  }

  Vec2 central_gain() const override { return Vec2{1, 1} * depth_.at(0).value; }

 private:
  Polynomial depth_;
  double limit_;
  double limit_depth_;
};

}  // namespace undistort
