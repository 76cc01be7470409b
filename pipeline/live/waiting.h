#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>
#include <utility>

namespace undistort {

// False if it was stopped.
inline bool sleep_unless_stopped(double seconds, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, std::chrono::duration<double>(seconds), [] { return false; });
  return !stop.stop_requested();
}

// The pauses between attempts to reach something, which double from 0.1 s to 2 s.
class BackOff {
 public:
  bool wait(const std::stop_token& stop) {
    return sleep_unless_stopped(std::exchange(pause_, std::min(2 * pause_, longest)), stop);
  }
  void reset() { pause_ = shortest; }

 private:
  static constexpr double shortest = 0.1;
  static constexpr double longest = 2;
  double pause_ = shortest;
};

}  // namespace undistort
