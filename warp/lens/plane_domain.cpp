#include "warp/lens/plane_domain.h"

#include "warp/lens/lens.h"
#include "warp/lens/solve.h"

namespace undistort {

PlaneDomain::PlaneDomain(const std::function<Warped(Vec2)>& warp, double max_radius, int directions,
                         const std::function<bool(double)>& cannot_fold_at)
    : radii_(directions + 1) {
  // Even steps of angle are dense near the axis, where the picture is, and still reach the horizon.
  constexpr int steps = 160;
  std::vector<Annulus> doubtful;
  double low = 0;
  for (int i = 1; i <= steps; ++i) {
    const double high = i == steps ? max_radius : std::tan(std::atan(max_radius) * i / steps);
    if (!cannot_fold_at || !cannot_fold_at(high)) doubtful.push_back({low, high});
    low = high;
  }

  for (int d = 0; d < directions; ++d) {
    const double angle = radians(360.0 * d / directions - 180);
    const Vec2 direction{std::cos(angle), std::sin(angle)};
    const auto unfolded = [&](double r) {
      const Mat2 jacobian = warp(direction * r).jacobian;
      return determinant(jacobian) > 0 && dot(jacobian * direction, direction) > 0;
    };
    const auto fold =
        std::find_if(doubtful.begin(), doubtful.end(), [&](Annulus ring) { return !unfolded(ring.high); });
    const double radius = fold == doubtful.end() ? max_radius : last_where(fold->low, fold->high, unfolded, 28);
    radii_[d] = radius;
    constexpr double slack_between_directions = 1.02;
    reach_ = std::max(reach_, norm(warp(direction * radius).point) * slack_between_directions);
  }
  radii_.back() = radii_.front();
  inner_radius_ = *std::min_element(radii_.begin(), radii_.end());
  outer_radius_ = *std::max_element(radii_.begin(), radii_.end());
}

double PlaneDomain::radius_towards(Vec2 p) const {
  if (!is_finite(p)) return 0;
  const int directions = static_cast<int>(radii_.size()) - 1;
  const double position = (degrees(std::atan2(p.y, p.x)) + 180) * directions / 360;
  const int index = std::clamp(static_cast<int>(position), 0, directions - 1);
  // The harmonic mean stays near the nearer fold where only one of the two directions has any.
  return 1 / std::lerp(1 / radii_[index], 1 / radii_[index + 1], position - index);
}

}  // namespace undistort
