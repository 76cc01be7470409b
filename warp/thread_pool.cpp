#include "warp/thread_pool.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <utility>

#include "warp/stopwatch.h"

namespace undistort {
namespace {

// Returns its value once that differs. Waking a thread takes as long as a small frame does, so it looks for a moment
// before it sleeps. std::atomic::wait looks too briefly, and loses wake-ups in GCC 12.
int await_change(std::atomic<int>& word, int old) {
  constexpr double looking_seconds = 60e-6;
  for (const double start = steady_seconds(); word == old;) {
    if (steady_seconds() - start < looking_seconds) {
      sched_yield();
    } else {
      syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, old, nullptr, nullptr, 0);
    }
  }
  return word;
}

void wake(std::atomic<int>& word, int threads) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, threads, nullptr, nullptr, 0);
}

}  // namespace

int available_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

ThreadPool::ThreadPool(int threads) : thread_count_(threads > 0 ? threads : available_cores()) {}

void ThreadPool::for_each(int count, const std::function<void(int)>& task) {
  const std::unique_lock turn(turn_, std::try_to_lock);
  if (!turn || count < 2 || thread_count_ == 1) {
    for (int index = 0; index < count; ++index) task(index);
    return;
  }
  while (std::ssize(workers_) < thread_count_ - 1)
    workers_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
  task_ = &task;
  count_ = count;
  has_failed_ = false;
  unfinished_ = count;
  unclaimed_ = count;
  wake(unclaimed_, count - 1);
  take_tasks();
  for (int left = unfinished_; left > 0;) left = await_change(unfinished_, left);
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void ThreadPool::serve(const std::stop_token& stop) {
  const std::stop_callback end_all(stop, [this] {
    unclaimed_ = -1;
    wake(unclaimed_, INT_MAX);
  });
  while (await_change(unclaimed_, 0) >= 0) take_tasks();
}

void ThreadPool::take_tasks() {
  for (int left = unclaimed_; left > 0;) {
    if (!unclaimed_.compare_exchange_weak(left, left - 1)) continue;
    try {
      if (!has_failed_) (*task_)(count_ - left);
    } catch (...) {
      if (!has_failed_.exchange(true)) failure_ = std::current_exception();
    }
    if (--unfinished_ == 0) wake(unfinished_, 1);
    left = unclaimed_;
  }
}

}  // namespace undistort
