#pragma once

#include "warp/error.h"
#include "warp/lens/brown_distortion.h"
#include "warp/lens/projections.h"

namespace undistort {

// The unit sphere, seen from xi behind its centre. With xi over 1, only its far side is seen.
class ShiftedSphere {
 public:
  explicit ShiftedSphere(double xi) : xi_(xi) {
    if (xi <= -1) throw UsageError("xi must be greater than -1");
  }

  Vec3 shift(Vec3 ray) const {
    const double d = norm(ray);
    return d + xi_ * ray.z > 0 ? Vec3{ray.x, ray.y, ray.z + xi_ * d} : no_ray;
  }

  Vec3 unshift(Vec3 v) const {
    const double discriminant = v.z * v.z + (1 - xi_ * xi_) * (v.x * v.x + v.y * v.y);
    if (!(discriminant > 0)) return no_ray;
    const double distance = (xi_ * v.z + std::sqrt(discriminant)) / dot(v, v);
    return distance > 0 ? v * distance - Vec3{0, 0, xi_} : no_ray;
  }

  double central_gain() const { return 1 / (1 + xi_); }

 private:
  double xi_;
};

// Mei's model, as in cv::omnidir: m = (x, y) / (z + xi |ray|), then Brown's distortion. xi k1 k2 p1 p2 k3.
class UnifiedLens final : public LensOf<UnifiedLens> {
 public:
  explicit UnifiedLens(std::span<const double> c)
      : sphere_(c[0]), distortion_({.numerator = {1, c[1], c[2], c[5]}, .p1 = c[3], .p2 = c[4]}, horizon_radius) {}

  Vec2 project(Vec3 ray) const override { return distortion_.distort(pinhole_.project(sphere_.shift(ray))); }
  Vec3 unproject(Vec2 point) const override {
    return sphere_.unshift(pinhole_.unproject(distortion_.undistort(point)));
  }
  Vec2 central_gain() const override { return Vec2{1, 1} * sphere_.central_gain(); }

 private:
  ShiftedSphere sphere_;
  PinholeLens pinhole_;
  BrownDistortion distortion_;
};

}  // namespace undistort
