#pragma once

#include <algorithm>
#include <cmath>

namespace undistort {

struct ValueAndSlope {
  double value = 0;
  double slope = 0;
};

// The last x found on the way from `good` to `bad` for which holds(x) is true, by bisection.
template <class Predicate>
double last_where(double good, double bad, const Predicate& holds, int steps = 48) {
  for (int step = 0; step < steps; ++step) {
    const double middle = (good + bad) / 2;
    (holds(middle) ? good : bad) = middle;
  }
  return good;
}

// The root of a function that is negative at `low` and positive at `high`. Newton's method, which bisects whenever a
// step would leave the bracket or gain too little, and so cannot diverge.
template <class Function>
double bracketed_root(const Function& function, double low, double high, double guess) {
  double x = std::clamp(guess, low, high);
  double last_move = 2 * (high - low);
  for (int step = 0; step < 200; ++step) {
    const ValueAndSlope at = function(x);
    if (at.value == 0) break;
    (at.value < 0 ? low : high) = x;
    double next = x - at.value / at.slope;
    if (std::abs(next - x) <= 1e-14 * x) return next;
    if (!(next > low && next < high && 2 * std::abs(next - x) < last_move)) next = (low + high) / 2;
    last_move = std::abs(next - x);
    x = next;
    if (high - low <= 1e-15 * x) break;
  }
  return x;
}

}  // namespace undistort
