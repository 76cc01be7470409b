#pragma once

#include <functional>
#include <memory>

#include "warp/image.h"

namespace undistort {

// Hands out buffers and takes them back in any order, on any thread. It grows instead of waiting, because codecs hold
// frames as references. Its buffers may outlive it.
class BufferRing {
 public:
  // `make` gives new, zeroed memory. Buffers that would bring the idle ones past `most_idle_bytes` are freed.
  explicit BufferRing(std::function<Buffer(std::size_t)> make, std::size_t most_idle_bytes = SIZE_MAX);

  Buffer take(std::size_t bytes);

 private:
  struct Shelf;
  std::function<Buffer(std::size_t)> make_;
  std::shared_ptr<Shelf> shelf_;
};

}  // namespace undistort
