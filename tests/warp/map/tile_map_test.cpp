#include "warp/map/tile_map.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "tests/support/mappings.h"
#include "warp/map/positions.h"

namespace undistort::test {
namespace {

int count_tiles(const TileMap& map, TileKind kind) {
  return std::ranges::count(map.tiles, kind, [](const Tile& tile) { return tile.header.kind; });
}

TEST(TileMap, PositionsAreWithinItsToleranceAtEverySize) {
  ThreadPool pool(2);
  for (const Size size : {Size{40, 30}, {320, 240}, {641, 479}, {1920, 1080}}) {
    for (const MappingPtr& mapping : {mild_lens(size), mild_lens(size, 30), strong_fisheye(size)}) {
      const std::vector<float> positions = frame_positions({&mapping, 1}, pool);
      double largest = 0;
      for (int k = 0; k < size.width * size.height; ++k) {
        const int row = k / size.width;
        const Vec2 exact = position_of(*mapping, {1.0 * (k % size.width), 1.0 * row});
        const double inset = std::min({exact.x, exact.y, size.width - 1 - exact.x, size.height - 1 - exact.y});
        if (inset >= 0)
          largest = std::max(largest, std::hypot(positions[2 * k] - exact.x, positions[2 * k + 1] - exact.y));
        if (inset < -0.01) {
          ASSERT_EQ(positions[2 * k], -1);
        }
      }
      EXPECT_LE(largest, 0.004) << to_string(size);
    }
  }
}

TEST(TileMap, AnOrdinaryLensNeedsNoStoredPositionsAndNoWidening) {
  ThreadPool pool(2);
  const TileMap map = build_tile_map(*mild_lens({3072, 2048}), true, pool);
  EXPECT_EQ(count_tiles(map, TileKind::whole), 96 * 64);
  EXPECT_TRUE(map.dense.empty());
  EXPECT_TRUE(std::ranges::none_of(map.tiles, [](const Tile& tile) { return tile.header.shrinks(); }));
}

TEST(TileMap, OnlyTilesThatShrinkAreWidened) {
  ThreadPool pool(2);
  const TileMap map = build_tile_map(*strong_fisheye({1920, 1088}), true, pool);
  EXPECT_TRUE(map.tiles[17 * 60 + 30].header.shrinks());
  EXPECT_FALSE(map.tiles[0].header.shrinks());
}

TEST(TileMap, TheEdgeOfALensIsFoundBetweenProbes) {
  // The disc reaches just into the tile on its right, around a row that no probe has.
  const MappingPtr disc = std::make_shared<FunctionMapping>(Size{160, 160}, Size{160, 160}, [](Vec2 p) {
    return std::hypot(p.x - 90, p.y - 75.5) < 7 ? p : Vec2{NAN, NAN};
  });
  ThreadPool pool(1);
  const std::vector<float> positions = frame_positions({&disc, 1}, pool);
  EXPECT_EQ(positions[2 * (75 * 160 + 96)], 96);
  EXPECT_EQ(positions[2 * (75 * 160 + 98)], -1);
}

TEST(TileMap, AStoredMapIsCompactWhereEveryPixelFits) {
  const FunctionMapping stored(
      {200, 200}, {128, 128},
      [](Vec2 p) {
        return p.x == 40 && p.y == 5 ? Vec2{3, 3} : Vec2{p.x + 9.25, p.y + 4};
      },
      false);
  ThreadPool pool(1);
  const TileMap map = build_tile_map(stored, true, pool);
  EXPECT_EQ(count_tiles(map, TileKind::dense), 1);
  EXPECT_EQ(count_tiles(map, TileKind::whole), 15);
}

}  // namespace
}  // namespace undistort::test
