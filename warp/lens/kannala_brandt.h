#pragma once

#include "warp/lens/projections.h"
#include "warp/lens/radial_curve.h"

namespace undistort {

// r = theta (1 + k1 theta^2 + k2 theta^4 + ...), as in cv::fisheye, but also for rays behind the image plane.
class KannalaBrandtLens final : public LensOf<KannalaBrandtLens> {
 public:
  explicit KannalaBrandtLens(std::span<const double> k) : curve_(gain(k), Polynomial({1}), std::numbers::pi) {}

  Vec2 project(Vec3 ray) const override {
    const Vec2 point = equidistant_.project(ray);
    const double theta2 = dot(point, point);
    return theta2 <= curve_.limit() * curve_.limit() ? point * curve_.gain(theta2).value : no_point;
  }

  Vec3 unproject(Vec2 point) const override {
    const double r = norm(point);
    if (!(r <= curve_.reach())) return no_ray;
    return equidistant_.unproject(r > 0 ? point * (curve_.inverse(r) / r) : point);
  }

 private:
  static Polynomial gain(std::span<const double> k) {
    std::vector<double> terms(k.size() + 1, 1);
    std::copy(k.begin(), k.end(), terms.begin() + 1);
    return Polynomial(terms);
  }

  EquidistantLens equidistant_;
  RadialCurve curve_;
};

}  // namespace undistort
