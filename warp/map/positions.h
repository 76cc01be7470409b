#pragma once

#include <memory>
#include <span>

#include "warp/map/tile_map.h"

namespace undistort {

// Each output pixel's source position as the kernels use it, row by row as x, y, for pictures that lie side by side.
// Positions a little past a source's outer pixel centres are moved onto them; where there is none, they are -1, -1.
std::vector<float> frame_positions(std::span<const std::shared_ptr<const Mapping>> mappings, ThreadPool& pool);

// True if every sample comes from its own place.
bool is_identity(const TileMap& map, Size source);

}  // namespace undistort
