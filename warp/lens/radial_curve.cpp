#include "warp/lens/radial_curve.h"

#include <utility>

namespace undistort {

RadialCurve::RadialCurve(Polynomial numerator, Polynomial denominator, double max_radius)
    : numerator_(std::move(numerator)), denominator_(std::move(denominator)), limit_(max_radius) {
  // With s = r^2, the curve's slope has the sign of N D - 2 s (N D' - N' D).
  const Polynomial slope = numerator_ * denominator_ - Polynomial({0, 2}) * (numerator_ * denominator_.derivative() -
                                                                             numerator_.derivative() * denominator_);
  std::vector<double> breaks = slope.roots(0, limit_ * limit_);
  for (const double pole : denominator_.roots(0, limit_ * limit_)) breaks.push_back(pole * (1 - 1e-9));
  std::sort(breaks.begin(), breaks.end());
  for (const double r2 : breaks) {
    if (!bridges_.empty() && r2 < bridges_.back().r2.high) continue;
    std::optional<Bridge> bridge = denominator_.is_constant() ? std::nullopt : bridge_over(std::sqrt(r2));
    if (!bridge) {
      limit_ = std::sqrt(r2);
      break;
    }
    bridges_.push_back(std::move(*bridge));
  }
  reach_ = at(limit_).value;

  constexpr int steps = 256;
  constexpr double widest_tabulated = 3;  // Focal lengths; few frames reach further.
  table_density_ = steps / std::min(reach_, widest_tabulated);
  inverse_table_.push_back(0);
  for (int i = 1; i < steps; ++i) inverse_table_.push_back(solve(i / table_density_, inverse_table_.back()));
}

std::optional<RadialCurve::Bridge> RadialCurve::bridge_over(double radius) const {
  // The narrowest ring whose two sides look like one curve: both slopes are near that of the chord.
  constexpr double widest_share = 0.1;
  constexpr double slope_tolerance = 0.1;
  const double previous_end = bridges_.empty() ? 0 : std::sqrt(bridges_.back().r2.high);
  for (int step = 24; step >= 0; --step) {
    const double half_width = radius * widest_share * std::pow(0.8, step);
    const double low = std::max(radius - half_width, previous_end);
    const double high = radius + half_width;
    const double chord = (at(high).value - at(low).value) / (high - low);
    const auto follows_chord = [&](double r) { return std::abs(at(r).slope - chord) < slope_tolerance * chord; };
    if (!follows_chord(low) || !follows_chord(high)) continue;

    const ValueAndSlope a = gain(low * low);
    const ValueAndSlope b = gain(high * high);
    const double width = high * high - low * low;
    const double mean = (b.value - a.value) / width;
    return Bridge{{low * low, high * high},
                  Polynomial({a.value, a.slope, (3 * mean - 2 * a.slope - b.slope) / width,
                              (a.slope + b.slope - 2 * mean) / (width * width)})};
  }
  return std::nullopt;
}

double RadialCurve::solve(double distorted, double guess) const {
  const auto miss = [&](double r) {
    const ValueAndSlope curve = at(r);
    return ValueAndSlope{curve.value - distorted, curve.slope};
  };
  return bracketed_root(miss, 0, limit_, guess);
}

double RadialCurve::inverse(double distorted) const { return solve(distorted, estimate_inverse(distorted)); }

double RadialCurve::estimate_inverse(double distorted) const {
  const double position = distorted * table_density_;
  if (!(position >= 0 && position < static_cast<double>(inverse_table_.size() - 1))) {
    return distorted < reach_ ? solve(distorted, inverse_table_.back()) : limit_;
  }
  const int index = static_cast<int>(position);
  return inverse_table_[index] + (position - index) * (inverse_table_[index + 1] - inverse_table_[index]);
}

std::vector<Annulus> RadialCurve::bridged_rings() const {
  std::vector<Annulus> rings;
  rings.reserve(bridges_.size());
  for (const Bridge& bridge : bridges_) rings.push_back({std::sqrt(bridge.r2.low), std::sqrt(bridge.r2.high)});
  return rings;
}

}  // namespace undistort
