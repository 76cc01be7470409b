#pragma once

#include <array>

#include "warp/error.h"
#include "warp/lens/plane_domain.h"
#include "warp/lens/projections.h"

namespace undistort {

// mrcal's LENSMODEL_SPLINED_STEREOGRAPHIC: m = u + delta(u), where u is the stereographic point and delta a uniform
// B-spline surface, whose edge patches extend outwards. order Nx Ny fov_x_deg, then Nx Ny pairs, x fastest.
class SplinedStereographicLens final : public LensOf<SplinedStereographicLens> {
 public:
  explicit SplinedStereographicLens(std::span<const double> c)
      : surface_(c), domain_([this](Vec2 u) { return surface_.warp(u); }, horizon_radius, 360) {}

  Vec2 project(Vec3 ray) const override {
    return domain_.apply([this](Vec2 u) { return surface_.warp(u); }, stereographic_.project(ray));
  }

  Vec3 unproject(Vec2 point) const override {
    // The outer knots are loosely fitted and can trap the search, so it may have to start again from further in.
    for (const double start : {1.0, 0.7, 0.0}) {
      const Vec2 u = domain_.invert([this](Vec2 p) { return surface_.warp(p); }, point, point * start);
      if (is_finite(u)) return stereographic_.unproject(u);
    }
    return no_ray;
  }

  Vec2 central_gain() const override {
    const Mat2 jacobian = surface_.warp({}).jacobian;
    return {jacobian.x.x, jacobian.y.y};
  }

 private:
  class Surface {
   public:
    explicit Surface(std::span<const double> c) {
      const auto is_knot_count = [&](double n) { return n > c[0] && n <= 1000 && n == std::floor(n); };
      if ((c[0] != 2 && c[0] != 3) || !is_knot_count(c[1]) || !is_knot_count(c[2]) || !(c[3] > 0 && c[3] < 360)) {
        throw UsageError("a spline needs order 2 or 3, more knots than that each way, and fov_x_deg under 360");
      }
      order_ = static_cast<int>(c[0]);
      columns_ = static_cast<int>(c[1]);
      rows_ = static_cast<int>(c[2]);
      if (std::ssize(c) != 4 + 2 * columns_ * rows_) throw UsageError("a spline needs two numbers for each knot");
      knots_per_unit_ = (columns_ - order_) / (4 * std::tan(radians(c[3]) / 4));
      for (std::size_t i = 4; i < c.size(); i += 2) knots_.push_back({c[i], c[i + 1]});
    }

    Warped warp(Vec2 u) const {
      const Basis across = basis(u.x, columns_);
      const Basis down = basis(u.y, rows_);
      Vec2 delta, by_x, by_y;
      for (int j = 0; j <= order_; ++j) {
        Vec2 row, row_by_x;
        for (int i = 0; i <= order_; ++i) {
          const Vec2 knot = knots_[(down.first + j) * columns_ + across.first + i];
          row = row + knot * across.weights[i];
          row_by_x = row_by_x + knot * across.slopes[i];
        }
        delta = delta + row * down.weights[j];
        by_x = by_x + row_by_x * (down.weights[j] * knots_per_unit_);
        by_y = by_y + row * (down.slopes[j] * knots_per_unit_);
      }
      return {u + delta, {{1 + by_x.x, by_y.x}, {by_x.y, 1 + by_y.y}}};
    }

   private:
    struct Basis {
      int first;
      std::array<double, 4> weights;
      std::array<double, 4> slopes;
    };

    Basis basis(double u, int count) const {
      const double position = u * knots_per_unit_ + (count - order_) / 2.0;
      const int first = static_cast<int>(std::fmin(std::fmax(position, 0), count - order_ - 1));
      const double t = position - first;
      const double s = 1 - t;
      if (order_ == 2) return {first, {s * s / 2, 0.5 + s * t, t * t / 2, 0}, {-s, s - t, t, 0}};
      return {first,
              {s * s * s / 6, 2.0 / 3 + t * t * (t / 2 - 1), 2.0 / 3 + s * s * (s / 2 - 1), t * t * t / 6},
              {-s * s / 2, t * (1.5 * t - 2), s * (2 - 1.5 * s), t * t / 2}};
    }

    int order_;
    int columns_;
    int rows_;
    double knots_per_unit_;
    std::vector<Vec2> knots_;
  };

  StereographicLens stereographic_;
  Surface surface_;
  PlaneDomain domain_;
};

}  // namespace undistort
