#pragma once

#include <optional>
#include <vector>

#include "warp/lens/lens.h"
#include "warp/lens/polynomial.h"

namespace undistort {

// r_d = r N(r^2) / D(r^2), from 0 up to where it stops rising.
//
// Note: bridges. A rational fit often puts a zero of N almost on a zero of D. The two cancel everywhere but on a thin
// ring, where the curve runs off to infinity. Such a ring is no fold, as good picture lies beyond it, so a cubic that
// meets the curve's value and slope on both sides replaces it.
class RadialCurve {
 public:
  RadialCurve(Polynomial numerator, Polynomial denominator, double max_radius);

  // r_d / r and its derivative, both as functions of r^2.
  ValueAndSlope gain(double r2) const {
    for (const Bridge& bridge : bridges_) {
      if (r2 > bridge.r2.low && r2 < bridge.r2.high) return bridge.cubic.at(r2 - bridge.r2.low);
    }
    const ValueAndSlope n = numerator_.at(r2);
    if (denominator_.is_constant()) return n;
    const ValueAndSlope d = denominator_.at(r2);
    const double reciprocal = 1 / d.value;
    const double value = n.value * reciprocal;
    return {value, (n.slope - value * d.slope) * reciprocal};
  }

  ValueAndSlope at(double r) const {
    const ValueAndSlope g = gain(r * r);
    return {r * g.value, g.value + 2 * r * r * g.slope};
  }

  // The last valid r, and its r_d.
  double limit() const { return limit_; }
  double reach() const { return reach_; }
  // The r for this r_d, which must not pass reach().
  double inverse(double distorted) const;
  // A quicker, rougher inverse.
  double estimate_inverse(double distorted) const;
  // In r.
  std::vector<Annulus> bridged_rings() const;

 private:
  struct Bridge {
    Annulus r2;
    Polynomial cubic;  // The gain, from r2.low.
  };

  std::optional<Bridge> bridge_over(double radius) const;
  double solve(double distorted, double guess) const;

  Polynomial numerator_;
  Polynomial denominator_;
  std::vector<Bridge> bridges_;
  double limit_;
  double reach_ = 0;
  double table_density_ = 0;
  std::vector<double> inverse_table_;
};

}  // namespace undistort
