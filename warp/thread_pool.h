#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace undistort {

// The cores that this process may run on.
int available_cores();

class ThreadPool {
 public:
  // `threads` counts the caller of for_each; 0 is one for each available core. The others start when first needed.
  explicit ThreadPool(int threads = 0);

  int thread_count() const { return thread_count_; }

  // Calls task(0) to task(count - 1) in any order, returns when all have, and rethrows a task's exception.
  // A caller that finds the pool busy works alone. A task must not call it.
  void for_each(int count, const std::function<void(int)>& task);

 private:
  void serve(const std::stop_token& stop);
  void take_tasks();

  const int thread_count_;
  std::mutex turn_;
  const std::function<void(int)>* task_ = nullptr;
  int count_ = 0;
  std::atomic<int> unclaimed_ = 0;  // -1 ends the workers.
  std::atomic<int> unfinished_ = 0;
  std::atomic<bool> has_failed_ = false;
  std::exception_ptr failure_;
  std::vector<std::jthread> workers_;  // Last, so that they stop before what they use is destroyed.
};

}  // namespace undistort
