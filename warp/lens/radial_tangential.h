#pragma once

#include "warp/lens/brown_distortion.h"
#include "warp/lens/projections.h"

namespace undistort {

// OpenCV's standard model, as in cv::projectPoints: a pinhole, Brown's distortion, then a tilted sensor.
// k1 k2 p1 p2 k3 k4 k5 k6 s1 s2 s3 s4 tau_x tau_y, where k4 to k6 divide.
class RadialTangentialLens final : public LensOf<RadialTangentialLens> {
 public:
  explicit RadialTangentialLens(std::span<const double> c)
      : distortion_({.numerator = {1, c[0], c[1], c[4]},
                     .denominator = {1, c[5], c[6], c[7]},
                     .p1 = c[2],
                     .p2 = c[3],
                     .s1 = c[8],
                     .s2 = c[9],
                     .s3 = c[10],
                     .s4 = c[11]},
                    horizon_radius),
        is_tilted_(c[12] != 0 || c[13] != 0),
        tilt_(tilt_matrix(c[12], c[13])),
        untilt_(inverse(tilt_)) {}

  Vec2 project(Vec3 ray) const override {
    const Vec2 point = distortion_.distort(pinhole_.project(ray));
    return is_tilted_ ? pinhole_.project(tilt_ * pinhole_.unproject(point)) : point;
  }

  Vec3 unproject(Vec2 point) const override {
    if (is_tilted_) point = pinhole_.project(untilt_ * pinhole_.unproject(point));
    return pinhole_.unproject(distortion_.undistort(point));
  }

  std::vector<Annulus> bridged_rings() const override {
    std::vector<Annulus> rings = distortion_.radial().bridged_rings();
    for (Annulus& ring : rings) ring = {std::atan(ring.low), std::atan(ring.high)};
    return rings;
  }

 private:
  static Mat3 tilt_matrix(double tau_x, double tau_y) {
    const Mat3 r = rotation_about({0, -tau_y, 0}) * rotation_about({-tau_x, 0, 0});
    return Mat3{{r.z.z, 0, -r.x.z}, {0, r.z.z, -r.y.z}, {0, 0, 1}} * r;
  }

  PinholeLens pinhole_;
  BrownDistortion distortion_;
  bool is_tilted_;
  Mat3 tilt_;
  Mat3 untilt_;
};

}  // namespace undistort
