#pragma once

#include "warp/lens/extended_unified.h"
#include "warp/lens/unified.h"

namespace undistort {

// Usenko's model: a sphere shifted by xi, then the unified projection with alpha. xi alpha.
class DoubleSphereLens final : public LensOf<DoubleSphereLens> {
 public:
  explicit DoubleSphereLens(std::span<const double> c) : first_(c[0]), second_(c[1], 1) {}

  Vec2 project(Vec3 ray) const override { return second_.project(first_.shift(ray)); }
  Vec3 unproject(Vec2 point) const override { return first_.unshift(second_.unproject(point)); }
  Vec2 central_gain() const override { return Vec2{1, 1} * first_.central_gain(); }

 private:
  ShiftedSphere first_;
  ExtendedUnifiedLens second_;
};

}  // namespace undistort
