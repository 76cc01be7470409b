#pragma once

#include "warp/lens/brown_distortion.h"
#include "warp/lens/projections.h"

namespace undistort {

// Azure Kinect's Rational6KT. It is OpenCV's rational model, but about a centre of distortion (cod_x, cod_y) on the
// image plane, and with p1 x y where OpenCV has 2 p1 x y. k1 k2 p1 p2 k3 k4 k5 k6 cod_x cod_y.
class Rational6ktLens final : public LensOf<Rational6ktLens> {
 public:
  explicit Rational6ktLens(std::span<const double> c)
      : distortion_({.numerator = {1, c[0], c[1], c[4]},
                     .denominator = {1, c[5], c[6], c[7]},
                     .p1 = c[2],
                     .p2 = c[3],
                     .cross = 1},
                    horizon_radius),
        center_{c[8], c[9]} {}

  Vec2 project(Vec3 ray) const override { return distortion_.distort(pinhole_.project(ray) - center_) + center_; }
  Vec3 unproject(Vec2 point) const override {
    return pinhole_.unproject(distortion_.undistort(point - center_) + center_);
  }

  // The axis lies beside the centre of distortion, so its gain is not quite 1.
  Vec2 central_gain() const override {
    constexpr double step = 1e-5;
    const auto slope = [&](Vec2 d) { return (project({d.x, d.y, 1}) - project({-d.x, -d.y, 1})) * (0.5 / step); };
    return {slope({step, 0}).x, slope({0, step}).y};
  }

 private:
  PinholeLens pinhole_;
  BrownDistortion distortion_;
  Vec2 center_;
};

}  // namespace undistort
