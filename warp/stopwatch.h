#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

namespace undistort {

inline double steady_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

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
