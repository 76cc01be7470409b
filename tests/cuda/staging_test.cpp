#include "cuda/staging.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "tests/support/mappings.h"

namespace undistort::test {
namespace {

double share_on(const cuda::StagedMap& map, cuda::Route route) {
  const auto count =
      std::ranges::count(map.tiles, route, [](const Tile& tile) { return cuda::Route{tile.header.route}; });
  return static_cast<double>(count) / static_cast<double>(map.tiles.size());
}

TEST(Staging, AnOrdinaryLensTakesTheQuickestRoute) {
  ThreadPool pool;
  const cuda::StagedMap staged = cuda::stage_map(build_tile_map(*mild_lens({3072, 2048}), true, pool),
                                                 {.source_size = {3072, 2048}, .radius = 2, .tiles_per_processor = 50});
  EXPECT_GT(share_on(staged, cuda::Route::interior), 0.99);
  EXPECT_EQ(staged.staging.warps_per_tile_log2, 0);
}

TEST(Staging, EveryStagedWindowFitsItsRoom) {
  ThreadPool pool;
  const Size size{1000, 700};
  for (const MappingPtr& mapping : {strong_fisheye(size), mild_lens(size, 45), scaling(size, {420, 250})}) {
    const TileMap map = build_tile_map(*mapping, false, pool);
    for (const int pixel_bytes : {1, 2, 3, 4, 6, 8, 12, 16}) {
      const cuda::StagedMap staged =
          cuda::stage_map(map, {.source_size = size, .pixel_bytes = pixel_bytes, .radius = 3});
      const cuda::Staging& staging = staged.staging;
      EXPECT_LE(staging.plane_bytes * (cuda::block_warps >> staging.warps_per_tile_log2), 47 << 10);
      for (const Tile& tile : staged.tiles) {
        if (cuda::Route{tile.header.route} > cuda::Route::checked) continue;
        const int first_byte = (tile.header.left - 2) * pixel_bytes & -cuda::chunk_bytes;
        const int row_bytes = (tile.header.left + tile.header.width + 3) * pixel_bytes - first_byte;
        ASSERT_LE(row_bytes, std::min(staging.pitch, cuda::chunk_bytes << staging.row_threads_log2));
        ASSERT_LE(staging.pitch * (tile.header.height + 5), staging.plane_bytes);
      }
    }
  }
}

}  // namespace
}  // namespace undistort::test
