#pragma once

#include <algorithm>
#include <deque>
#include <future>
#include <thread>
#include <vector>

#include "pipeline/bounded_queue.h"
#include "warp/thread_pool.h"

namespace undistort {

// Threads for one codec. Past this, they add frames in memory and little speed.
inline int codec_threads() { return std::min(available_cores(), 16); }

// Runs pictures that do not depend on each other side by side, and gives their results in the order of starting.
// Destroying it waits for them, so declare it after what they use.
template <class Result>
class OrderedTasks {
 public:
  ~OrderedTasks() { waiting_.close(); }

  void set_width(int width) { width_ = width; }
  bool empty() const { return results_.empty(); }
  bool full() const { return results_.size() >= width_; }

  template <class Task>
  void start(Task task) {
    std::packaged_task<Result()> packaged(std::move(task));
    results_.push_back(packaged.get_future());
    if (workers_.size() < results_.size()) {
      workers_.emplace_back([this] {
        while (auto next = waiting_.pop()) (*next)();
      });
    }
    waiting_.push(std::move(packaged));
  }

  // Waits for the oldest, and rethrows its exception.
  Result take() {
    std::future<Result> oldest = std::move(results_.front());
    results_.pop_front();
    return oldest.get();
  }

 private:
  std::size_t width_ = codec_threads();
  std::deque<std::future<Result>> results_;
  BoundedQueue<std::packaged_task<Result()>> waiting_{SIZE_MAX, {}};
  std::vector<std::jthread> workers_;
};

}  // namespace undistort
