#pragma once

#include "warp/lens/polynomial.h"
#include "warp/lens/projections.h"

namespace undistort {

// y = x + k2 x^2 + k3 x^3 + ..., from 0 up to where it stops rising or x or y reaches its bound.
class RisingPolynomial {
 public:
  RisingPolynomial(std::span<const double> k, double max_x, double max_y) : curve_(with_linear_term(k)), limit_(max_x) {
    for (const Polynomial& end : {curve_.derivative(), curve_ - Polynomial({max_y})}) {
      if (const std::vector<double> roots = end.roots(0, limit_); !roots.empty()) limit_ = roots.front();
    }
    reach_ = curve_.at(limit_).value;
  }

  // Both move a point along its radius, and give no_point past the end.
  Vec2 apply(Vec2 point) const {
    const double x = norm(point);
    if (!(x <= limit_)) return no_point;
    return x > 0 ? point * (curve_.at(x).value / x) : point;
  }
  Vec2 undo(Vec2 point) const {
    const double y = norm(point);
    if (!(y <= reach_)) return no_point;
    const auto miss = [&](double x) {
      const ValueAndSlope at = curve_.at(x);
      return ValueAndSlope{at.value - y, at.slope};
    };
    return y > 0 ? point * (bracketed_root(miss, 0, limit_, y) / y) : point;
  }

 private:
  static Polynomial with_linear_term(std::span<const double> k) {
    std::vector<double> terms{0, 1};
    for (const double term : k) terms.push_back(term);
    return Polynomial(terms);
  }

  Polynomial curve_;
  double limit_;
  double reach_;
};

// r = theta + k2 theta^2 + k3 theta^3 + ..., as in WoodScape. Unlike Kannala-Brandt's, it has even powers too.
class RadiusPolynomialLens final : public LensOf<RadiusPolynomialLens> {
 public:
  explicit RadiusPolynomialLens(std::span<const double> k) : radius_(k, std::numbers::pi, horizon_radius) {}

  Vec2 project(Vec3 ray) const override { return radius_.apply(equidistant_.project(ray)); }
  Vec3 unproject(Vec2 point) const override { return equidistant_.unproject(radius_.undo(point)); }

 private:
  EquidistantLens equidistant_;
  RisingPolynomial radius_;
};

// theta = r + k2 r^2 + k3 r^3 + ..., as in NVIDIA's f-theta cameras.
class AnglePolynomialLens final : public LensOf<AnglePolynomialLens> {
 public:
  explicit AnglePolynomialLens(std::span<const double> k) : angle_(k, horizon_radius, std::numbers::pi) {}

  Vec2 project(Vec3 ray) const override { return angle_.undo(equidistant_.project(ray)); }
  Vec3 unproject(Vec2 point) const override { return equidistant_.unproject(angle_.apply(point)); }

 private:
  EquidistantLens equidistant_;
  RisingPolynomial angle_;
};

}  // namespace undistort
