#pragma once

#include <vector>

#include "cuda/staged_kernel.h"
#include "warp/map/tile_map.h"

namespace undistort::cuda {

struct StagingNeeds {
  Size source_size;
  int pixel_bytes = 1;
  int planes = 1;
  bool is_pair = false;  // See StagedLaunch::pair.
  int radius = 1;
  // Of the whole launch, for each multiprocessor. With few, more warps share each tile.
  int tiles_per_processor = 0;
};

struct StagedMap {
  Staging staging;
  std::vector<Tile> tiles;  // With their routes.
};

// Fits shared memory to a map's windows, and gives each tile its route.
StagedMap stage_map(const TileMap& map, const StagingNeeds& needs);

}  // namespace undistort::cuda
