#pragma once

#include <vector>

#include "warp/map/grid.h"
#include "warp/map/tile.h"
#include "warp/mapping.h"
#include "warp/thread_pool.h"

namespace undistort {

// Where each sample of an output plane comes from in a source plane: 0.14 bytes a pixel where polynomials fit.
struct TileMap {
  Size size;
  Limits limits;
  std::vector<Tile> tiles;  // Row by row.
  std::vector<float> dense;

  TileMapView view() const;
};

// Samples the mapping in float64. Without `antialias`, no tile is marked as shrinking.
TileMap build_tile_map(const Mapping& mapping, const Grid& source, const Grid& output, bool antialias,
                       ThreadPool& pool);
// The same, for full-size planes.
TileMap build_tile_map(const Mapping& mapping, bool antialias, ThreadPool& pool);

}  // namespace undistort
