#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <stop_token>

namespace undistort {

// Joins two stages. A full queue holds the producer back; `stop` releases both ends at once.
template <class Item>
class BoundedQueue {
 public:
  BoundedQueue(std::size_t capacity, std::stop_token stop) : capacity_(capacity), stop_(std::move(stop)) {}

  // False once stopped.
  bool push(Item item) {
    std::unique_lock lock(mutex_);
    emptied_.wait(lock, stop_, [&] { return items_.size() < capacity_; });
    if (stop_.stop_requested()) return false;
    items_.push_back(std::move(item));
    filled_.notify_one();
    return true;
  }

  // Nothing once stopped, or closed and empty.
  std::optional<Item> pop() {
    std::unique_lock lock(mutex_);
    filled_.wait(lock, stop_, [&] { return closed_ || !items_.empty(); });
    if (stop_.stop_requested() || items_.empty()) return std::nullopt;
    std::optional<Item> item(std::move(items_.front()));
    items_.pop_front();
    emptied_.notify_one();
    return item;
  }

  // The producer has no more.
  void close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    filled_.notify_all();
  }

 private:
  const std::size_t capacity_;
  const std::stop_token stop_;
  std::mutex mutex_;
  std::condition_variable_any filled_;
  std::condition_variable_any emptied_;
  std::deque<Item> items_;
  bool closed_ = false;
};

}  // namespace undistort
