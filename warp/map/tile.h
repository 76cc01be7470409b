#pragma once

#include <cstddef>
#include <cstdint>

#include "warp/kernel/host_device.h"
#include "warp/size.h"

namespace undistort {

inline constexpr int tile_side = 32;
inline constexpr int tile_area = tile_side * tile_side;
inline constexpr float tile_centre = (tile_side - 1) / 2.0F;

// Filters widen where one output pixel spans more source pixels than this.
inline constexpr float antialias_threshold = 1.25F;
// Tiles state their scale in units of this.
inline constexpr float scale_unit = 0.125F;

enum class TileKind : std::uint8_t {
  fill,     // No pixel has a source.
  whole,    // The polynomials hold, and every pixel has a source.
  clipped,  // The polynomials hold; positions past the map's limits are fill.
  dense,    // Each pixel's position is stored; those with no source lie past the limits.
};

// A rectangle of source pixels.
struct Window {
  int left = 0;
  int top = 0;
  int width = 0;
  int height = 0;
};

struct alignas(16) TileHeader {
  // The pixels that valid positions round down to. Positions count from this window's corner.
  std::int16_t left = 0;
  std::int16_t top = 0;
  std::int16_t width = 0;
  std::int16_t height = 0;
  TileKind kind = TileKind::fill;
  // The most source pixels that an output pixel spans along each source axis, or 0 if no filter widens here.
  std::uint8_t scale_x = 0;
  std::uint8_t scale_y = 0;
  std::uint8_t route = 0;  // Free for a backend to use in its own copy.
  // Where a dense tile's arrays start, in units of tile_area: x and y, then the two scales if it shrinks.
  std::uint32_t dense_start = 0;

  UNDISTORT_SHARED_INLINE bool shrinks() const { return scale_x != 0; }
};

// 32 x 32 output pixels. Pixel (i, j) comes from the sum of x[4 n + m] u^m v^n, with (u, v) = (i, j) - tile_centre.
struct Tile {
  TileHeader header;
  float x[16] = {};
  float y[16] = {};
};

// The source positions that count as picture.
struct Limits {
  float left = 0;
  float top = 0;
  float right = 0;
  float bottom = 0;

  UNDISTORT_SHARED_INLINE Limits seen_from(const TileHeader& tile) const {
    return {left - tile.left, top - tile.top, right - tile.left, bottom - tile.top};
  }
};

// Borrows a map, from host or device memory.
struct TileMapView {
  const Tile* tiles = nullptr;
  const float* dense = nullptr;
  Size size;  // Of the output, in samples.
  int columns = 0;
  int rows = 0;
  Limits limits;

  UNDISTORT_SHARED_INLINE int tile_count() const { return columns * rows; }
  UNDISTORT_SHARED_INLINE const float* dense_arrays(const TileHeader& tile) const {
    return dense + std::size_t{tile.dense_start} * tile_area;
  }
};

}  // namespace undistort
