#pragma once

#include <exception>
#include <functional>
#include <stop_token>
#include <thread>
#include <vector>

namespace undistort {

// Runs the tasks side by side. The first to throw requests `abort`, which must end the others; its exception
// is then rethrown.
inline void run_together(const std::vector<std::function<void()>>& tasks, std::stop_source& abort) {
  std::exception_ptr failure;
  const auto guarded = [&](const std::function<void()>& task) {
    try {
      task();
    } catch (...) {
      // Only the first request succeeds; later failures are its echoes.
      if (abort.request_stop()) failure = std::current_exception();
    }
  };
  std::vector<std::jthread> threads;
  guarded([&] {
    if (tasks.size() == 1) return tasks.front()();
    for (const std::function<void()>& task : tasks) threads.emplace_back(guarded, std::cref(task));
  });
  threads.clear();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace undistort
