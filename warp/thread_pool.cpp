#include "warp/thread_pool.h"

#include <sched.h>

#include <algorithm>
#include <utility>

namespace undistort {

int available_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

ThreadPool::ThreadPool(int threads) {
  if (threads == 0) threads = available_cores();
  for (int i = 1; i < threads; ++i) workers_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
}

void ThreadPool::for_each(int count, const std::function<void(int)>& task) {
  const std::unique_lock turn(turn_, std::try_to_lock);
  if (!turn) {
    for (int index = 0; index < count; ++index) task(index);
    return;
  }
  std::unique_lock lock(mutex_);
  task_ = &task;
  count_ = count;
  next_ = 0;
  lock.unlock();
  if (count > 1) work_posted_.notify_all();
  take_tasks();
  lock.lock();
  workers_left_.wait(lock, [this] { return busy_workers_ == 0; });
  count_ = 0;
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void ThreadPool::serve(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (work_posted_.wait(lock, stop, [this] { return next_ < count_; })) {
    ++busy_workers_;
    lock.unlock();
    take_tasks();
    lock.lock();
    if (--busy_workers_ == 0) workers_left_.notify_one();
  }
}

void ThreadPool::take_tasks() {
  try {
    for (int index = next_++; index < count_; index = next_++) (*task_)(index);
  } catch (...) {
    const std::lock_guard lock(mutex_);
    failure_ = std::current_exception();
    next_ = count_;
  }
}

}  // namespace undistort
