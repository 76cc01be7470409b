#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <vector>

namespace undistort {

inline double steady_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// Tells the time in seconds. Logic that decides by the time takes one, with steady_seconds as its default, so that a
// test can set the time instead of waiting for it.
using Clock = std::function<double()>;

template <class Measure>
double median_of(int runs, Measure measure) {
  std::vector<double> values(runs);
  for (double& value : values) value = measure();
  std::ranges::sort(values);
  return values[runs / 2];
}

template <class Work>
double seconds_for(Work work) {
  const double start = steady_seconds();
  work();
  return steady_seconds() - start;
}

template <class Work>
double median_seconds(int runs, Work work) {
  return median_of(runs, [&] { return seconds_for(work); });
}

}  // namespace undistort
