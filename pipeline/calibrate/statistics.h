#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

namespace undistort {

inline constexpr double unbounded_error = std::numeric_limits<double>::infinity();

// Both are unbounded for no values.
inline double quantile(std::vector<double> values, double share) {
  if (values.empty()) return unbounded_error;
  const auto place = values.begin() + std::lround(share * (std::ssize(values) - 1));
  std::ranges::nth_element(values, place);
  return *place;
}

inline double root_mean_square(const std::vector<double>& values) {
  if (values.empty()) return unbounded_error;
  return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / std::ssize(values));
}

inline double median(std::vector<double> values) { return quantile(std::move(values), 0.5); }

}  // namespace undistort
