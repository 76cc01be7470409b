#pragma once

#include "warp/lens/brown_distortion.h"
#include "warp/lens/kannala_brandt.h"

namespace undistort {

// COLMAP's THIN_PRISM_FISHEYE: Brown's distortion of the equidistant point. k1 k2 p1 p2 k3 k4 sx1 sy1, and then the
// k5 k6 sx2 sy2 of OpenSfM's fisheye624.
class ThinPrismFisheyeLens final : public LensOf<ThinPrismFisheyeLens> {
 public:
  explicit ThinPrismFisheyeLens(std::span<const double> c)
      : distortion_({.numerator = {1, c[0], c[1], c[4], c[5], c[8], c[9]},
                     .p1 = c[2],
                     .p2 = c[3],
                     .s1 = c[6],
                     .s2 = c[10],
                     .s3 = c[7],
                     .s4 = c[11]},
                    std::numbers::pi) {}

  Vec2 project(Vec3 ray) const override { return distortion_.distort(equidistant_.project(ray)); }
  Vec3 unproject(Vec2 point) const override { return equidistant_.unproject(distortion_.undistort(point)); }

 private:
  EquidistantLens equidistant_;
  BrownDistortion distortion_;
};

// COLMAP's RAD_TAN_THIN_PRISM_FISHEYE, where the other terms act on the point that the radial ones have already moved.
// k0 to k5, p0 p1, s0 to s3; p0 is OpenCV's p2.
class Fisheye624Lens final : public LensOf<Fisheye624Lens> {
 public:
  explicit Fisheye624Lens(std::span<const double> c)
      : radial_(c.first(6)),
        distortion_({.p1 = c[7], .p2 = c[6], .s1 = c[8], .s2 = c[9], .s3 = c[10], .s4 = c[11]}, horizon_radius) {}

  Vec2 project(Vec3 ray) const override { return distortion_.distort(radial_.project(ray)); }
  Vec3 unproject(Vec2 point) const override { return radial_.unproject(distortion_.undistort(point)); }

 private:
  KannalaBrandtLens radial_;
  BrownDistortion distortion_;
};

}  // namespace undistort
