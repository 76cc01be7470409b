#pragma once

#include <functional>
#include <vector>

#include "warp/vector.h"

namespace undistort {

// A warp of the plane at one point.
struct Warped {
  Vec2 point;
  Mat2 jacobian;
};

// The region around the origin in which a warp of the plane neither folds nor turns back inwards, and the warp's
// inverse there.
class PlaneDomain {
 public:
  // Searches for the fold in this many directions, except at radii that the caller can vouch for.
  PlaneDomain(const std::function<Warped(Vec2)>& warp, double max_radius, int directions,
              const std::function<bool(double)>& cannot_fold_at = {});

  // The warped point, or no_point outside the domain.
  template <class Warp>
  Vec2 apply(const Warp& warp, Vec2 p) const {
    if (dot(p, p) <= 0.8 * inner_radius_ * inner_radius_) return warp(p).point;
    if (!contains(p)) return no_point;
    // The fold may come a little closer between two of the directions searched.
    const Warped at = warp(p);
    return determinant(at.jacobian) > 0 ? at.point : no_point;
  }

  // The point of the domain that warps to `target`, or no_point. Newton's method, with steps shortened until they stay
  // inside and come closer, so that it never settles on a mirrored solution past the fold.
  template <class Warp>
  Vec2 invert(const Warp& warp, Vec2 target, Vec2 guess) const {
    if (!(dot(target, target) <= reach_ * reach_)) return no_point;
    const double tolerance = 1e-24 * (1 + dot(target, target));
    constexpr double clear_of_fold = 1.02;
    Vec2 p = guess;
    if (!contains(p * clear_of_fold)) p = p * (radius_towards(p) / (norm(p) * clear_of_fold));
    Warped at = warp(p);
    Vec2 miss = target - at.point;
    for (int trials = 80; !(dot(miss, miss) <= tolerance);) {
      for (Vec2 step = inverse(at.jacobian) * miss;; step = step * 0.5) {
        if (--trials < 0) return no_point;
        if (!contains(p + step)) continue;
        at = warp(p + step);
        const Vec2 new_miss = target - at.point;
        if (dot(new_miss, new_miss) < dot(miss, miss) && determinant(at.jacobian) > 0) {
          p = p + step;
          miss = new_miss;
          break;
        }
      }
    }
    return p;
  }

 private:
  bool contains(Vec2 p) const {
    const double r2 = dot(p, p);
    return r2 <= inner_radius_ * inner_radius_ || (r2 <= outer_radius_ * outer_radius_ && norm(p) <= radius_towards(p));
  }

  double radius_towards(Vec2 p) const;

  std::vector<double> radii_;  // From -180 to 180 degrees.
  double inner_radius_ = 0;
  double outer_radius_ = 0;
  double reach_ = 0;  // No point of the domain warps further out than this.
};

}  // namespace undistort
