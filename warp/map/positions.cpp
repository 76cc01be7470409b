#include "warp/map/positions.h"

#include <algorithm>

#include "warp/kernel/scalar.h"

namespace undistort {
namespace {

void row_positions(const TileMap& map, Size source, int first_column, int y, float* positions) {
  const TileMapView view = map.view();
  for (int x = 0; x < map.size.width; ++x) {
    const Tile& tile = map.tiles[y / tile_side * view.columns + x / tile_side];
    const scalar::Position p = scalar::position_in_tile(view, tile, x % tile_side, y % tile_side);
    positions[2 * x] = p.valid ? first_column + std::clamp(tile.header.left + p.x, 0.0F, source.width - 1.0F) : -1;
    positions[2 * x + 1] = p.valid ? std::clamp(tile.header.top + p.y, 0.0F, source.height - 1.0F) : -1;
  }
}

}  // namespace

std::vector<float> frame_positions(std::span<const std::shared_ptr<const Mapping>> mappings, ThreadPool& pool) {
  const Size source = mappings[0]->source_size();
  const Size output = mappings[0]->output_size();
  const std::size_t sides = mappings.size();
  std::vector<float> positions(2 * sides * output.width * output.height);
  for (std::size_t side = 0; side < sides; ++side) {
    const TileMap map = build_tile_map(*mappings[side], false, pool);
    pool.for_each(output.height, [&](int y) {
      row_positions(map, source, side * source.width, y, &positions[2 * (y * sides + side) * output.width]);
    });
  }
  return positions;
}

bool is_identity(const TileMap& map, Size source) {
  if (map.size != source) return false;
  constexpr float tolerance = 1e-4F;
  std::vector<float> positions(2 * source.width);
  for (int y = 0; y < source.height; ++y) {
    row_positions(map, source, 0, y, positions.data());
    for (int x = 0; x < source.width; ++x) {
      if (std::abs(positions[2 * x] - x) > tolerance || std::abs(positions[2 * x + 1] - y) > tolerance) return false;
    }
  }
  return true;
}

}  // namespace undistort
