#include "warp/buffer_ring.h"

#include <gtest/gtest.h>

namespace undistort {
namespace {

TEST(BufferRing, GrowsWhileBuffersAreHeldAndReusesThemAfter) {
  int made = 0;
  BufferRing ring([&](std::size_t bytes) { return ++made, allocate_host(bytes); });
  std::vector<Buffer> held(3);
  for (int k = 0; k < 100; ++k) held[k * 7 % 3] = ring.take(1000);
  EXPECT_EQ(made, 4);
}

TEST(BufferRing, ReleasesASizeThatIsNoLongerAskedFor) {
  std::vector<std::weak_ptr<std::uint8_t>> made;
  BufferRing ring([&](std::size_t bytes) {
    Buffer buffer = allocate_host(bytes);
    made.emplace_back(buffer);
    return buffer;
  });
  for (int size = 1; size < 100; ++size) ring.take(size);
  EXPECT_TRUE(made.front().expired());
  EXPECT_FALSE(made.back().expired());
}

TEST(BufferRing, ABufferOutlivesItsRing) {
  const Buffer buffer = BufferRing(allocate_host).take(64);
  EXPECT_EQ(buffer.get()[63], 0);
}

}  // namespace
}  // namespace undistort
