#include "warp/buffer_ring.h"

#include <map>
#include <mutex>
#include <vector>

namespace undistort {

struct BufferRing::Shelf {
  struct Stack {
    std::vector<Buffer> idle;
    std::uint64_t last_request = 0;
  };

  Buffer take_idle(std::size_t bytes) {
    // A size that nobody has asked for lately belongs to a part of the stream that is over.
    constexpr std::uint64_t patience = 64;
    const std::lock_guard lock(mutex);
    Stack& stack = by_size[bytes];
    stack.last_request = ++requests;
    if (stack.idle.empty()) {
      std::erase_if(by_size, [&](const auto& entry) { return entry.second.last_request + patience < requests; });
      return nullptr;
    }
    Buffer buffer = std::move(stack.idle.back());
    stack.idle.pop_back();
    return buffer;
  }

  void put_back(std::size_t bytes, Buffer buffer) {
    const std::lock_guard lock(mutex);
    if (bytes > most_idle_bytes) return;
    // Other sizes make room first.
    if (!has_room_for(bytes)) std::erase_if(by_size, [&](const auto& entry) { return entry.first != bytes; });
    if (has_room_for(bytes)) by_size[bytes].idle.push_back(std::move(buffer));
  }

  bool has_room_for(std::size_t bytes) const {
    for (const auto& [size, stack] : by_size) bytes += size * stack.idle.size();
    return bytes <= most_idle_bytes;
  }

  std::size_t most_idle_bytes = 0;
  std::mutex mutex;
  std::map<std::size_t, Stack> by_size;
  std::uint64_t requests = 0;
};

BufferRing::BufferRing(std::function<Buffer(std::size_t)> make, std::size_t most_idle_bytes)
    : make_(std::move(make)), shelf_(std::make_shared<Shelf>()) {
  shelf_->most_idle_bytes = most_idle_bytes;
}

Buffer BufferRing::take(std::size_t bytes) {
  Buffer memory = shelf_->take_idle(bytes);
  if (memory == nullptr) memory = make_(bytes);
  std::uint8_t* data = memory.get();
  return {data, [shelf = shelf_, bytes, memory = std::move(memory)](std::uint8_t*) mutable {
            shelf->put_back(bytes, std::move(memory));
          }};
}

}  // namespace undistort
