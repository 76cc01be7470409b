#pragma once

#include <string_view>
#include <thread>

#include "warp/stopwatch.h"

namespace undistort::test {

inline void pause_for(double seconds) { std::this_thread::sleep_for(std::chrono::duration<double>(seconds)); }

// Whether the condition comes true in time, which is long enough for a busy machine.
template <class Condition>
bool eventually(Condition condition, double seconds = 120) {
  for (const double deadline = steady_seconds() + seconds; !condition(); pause_for(0.01)) {
    if (steady_seconds() > deadline) return false;
  }
  return true;
}

inline int occurrences(std::string_view text, std::string_view words) {
  int count = 0;
  for (std::size_t at = text.find(words); at != text.npos; at = text.find(words, at + 1)) ++count;
  return count;
}

}  // namespace undistort::test
