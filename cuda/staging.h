#pragma once

#include "cuda/staged_kernel.h"
#include "warp/map/tile_map.h"

namespace undistort::cuda {

struct StagingNeeds {
  int pixel_bytes = 1;
  int planes = 1;
  int radius = 1;
  // Of the whole launch, for each multiprocessor. With few, more warps share each tile.
  int tiles_per_processor = 0;
};

// Fits shared memory to a map's windows.
Staging choose_staging(const TileMap& map, const StagingNeeds& needs);

}  // namespace undistort::cuda
