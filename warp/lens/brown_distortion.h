#pragma once

#include <vector>

#include "warp/lens/plane_domain.h"
#include "warp/lens/radial_curve.h"

namespace undistort {

// Radial, decentring and thin-prism distortion of the plane, which several models apply after their own projection:
//   x' = x N(s)/D(s) + (2 p1 x y + p2 (s + 2 x^2)) (1 + p3 s + p4 s^2) + s1 s + s2 s^2,   s = x^2 + y^2
//   y' = y N(s)/D(s) + (2 p2 x y + p1 (s + 2 y^2)) (1 + p3 s + p4 s^2) + s3 s + s4 s^2
struct BrownTerms {
  std::vector<double> numerator{1};
  std::vector<double> denominator{1};
  double p1 = 0, p2 = 0, p3 = 0, p4 = 0;
  double s1 = 0, s2 = 0, s3 = 0, s4 = 0;
  double cross = 2;  // The factor of p1 x y and p2 x y.
};

class BrownDistortion {
 public:
  BrownDistortion(const BrownTerms& terms, double max_radius)
      : terms_(terms),
        has_higher_terms_(terms.p3 != 0 || terms.p4 != 0 || terms.s1 != 0 || terms.s2 != 0 || terms.s3 != 0 ||
                          terms.s4 != 0),
        radial_(Polynomial(terms.numerator), Polynomial(terms.denominator), max_radius),
        domain_([this](Vec2 p) { return warp(p); }, radial_.limit(), 64,
                [this](double r) { return cannot_fold_at(r); }) {}

  Vec2 distort(Vec2 p) const {
    return domain_.apply([this](Vec2 q) { return warp(q); }, p);
  }

  Vec2 undistort(Vec2 distorted) const {
    const double r = norm(distorted);
    const Vec2 guess = r > 0 ? distorted * (radial_.estimate_inverse(r) / r) : distorted;
    return domain_.invert([this](Vec2 p) { return warp(p); }, distorted, guess);
  }

  const RadialCurve& radial() const { return radial_; }

 private:
  // True if the radial terms stretch the plane more, both ways, than the others can squeeze it.
  bool cannot_fold_at(double r) const {
    const BrownTerms& t = terms_;
    const double s = r * r;
    const double decentring = 6 * std::hypot(t.p1, t.p2) * (1 + 2 * s * std::abs(t.p3) + 3 * s * s * std::abs(t.p4));
    const double prism = 2 * std::hypot(t.s1, t.s3) + 4 * s * std::hypot(t.s2, t.s4);
    return std::min(radial_.gain(s).value, radial_.at(r).slope) > r * (decentring + prism);
  }

  // Inlined so that distort() does not pay for the Jacobian.
  [[gnu::always_inline]] Warped warp(Vec2 p) const {
    const BrownTerms& t = terms_;
    const double s = dot(p, p);
    const ValueAndSlope gain = radial_.gain(s);
    const Vec2 cross{t.cross * t.p1, t.cross * t.p2};
    Vec2 shift{cross.x * p.x * p.y + t.p2 * (s + 2 * p.x * p.x), cross.y * p.x * p.y + t.p1 * (s + 2 * p.y * p.y)};
    Mat2 jacobian{{cross.x * p.y + 6 * t.p2 * p.x, cross.x * p.x + 2 * t.p2 * p.y},
                  {2 * t.p1 * p.x + cross.y * p.y, cross.y * p.x + 6 * t.p1 * p.y}};
    Vec2 by_s = p * gain.slope;
    if (has_higher_terms_) {
      const double growth = 1 + s * (t.p3 + s * t.p4);
      by_s = by_s + shift * (t.p3 + 2 * s * t.p4) + Vec2{t.s1 + 2 * s * t.s2, t.s3 + 2 * s * t.s4};
      shift = shift * growth + Vec2{t.s1 + s * t.s2, t.s3 + s * t.s4} * s;
      jacobian = {jacobian.x * growth, jacobian.y * growth};
    }
    return {p * gain.value + shift,
            {jacobian.x + Vec2{gain.value, 0} + p * (2 * by_s.x), jacobian.y + Vec2{0, gain.value} + p * (2 * by_s.y)}};
  }

  BrownTerms terms_;
  bool has_higher_terms_;
  RadialCurve radial_;
  PlaneDomain domain_;
};

}  // namespace undistort
