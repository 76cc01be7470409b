#pragma once

#include <algorithm>
#include <list>
#include <utility>

namespace undistort {

// Keeps the few values that were used last.
template <class Key, class Value, std::size_t capacity = 8>
class RecentCache {
 public:
  template <class Make>
  Value get(const Key& key, Make make) {
    const auto found = std::ranges::find(entries_, key, &std::pair<Key, Value>::first);
    if (found != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, found);
    } else {
      entries_.emplace_front(key, make());
      if (entries_.size() > capacity) entries_.pop_back();
    }
    return entries_.front().second;
  }
  bool contains(const Key& key) const { return std::ranges::count(entries_, key, &std::pair<Key, Value>::first) > 0; }
  void clear() { entries_.clear(); }

 private:
  std::list<std::pair<Key, Value>> entries_;
};

}  // namespace undistort
