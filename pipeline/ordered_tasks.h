#pragma once

#include <algorithm>
#include <deque>
#include <future>

#include "warp/thread_pool.h"

namespace undistort {

// Threads for one codec. Past this, they add frames in memory and little speed.
inline int codec_threads() { return std::min(available_cores(), 16); }

// Runs pictures that do not depend on each other side by side, and gives their results in the order of starting.
// Destroying it waits for them, so declare it after what they use.
template <class Result>
class OrderedTasks {
 public:
  void set_width(int width) { width_ = width; }
  bool empty() const { return running_.empty(); }
  bool full() const { return running_.size() >= width_; }

  template <class Task>
  void start(Task task) {
    running_.push_back(std::async(std::launch::async, std::move(task)));
  }

  // Waits for the oldest, and rethrows its exception.
  Result take() {
    std::future<Result> oldest = std::move(running_.front());
    running_.pop_front();
    return oldest.get();
  }

 private:
  std::size_t width_ = codec_threads();
  std::deque<std::future<Result>> running_;
};

}  // namespace undistort
