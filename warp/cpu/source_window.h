#pragma once

#include <vector>

#include "warp/kernel/pass.h"

namespace undistort {

// Vectors load this many bytes at a time, whatever part of them they need.
inline constexpr int load_bytes = 16;

// The part of one source plane that a tile reads, arranged so that no tap needs a bounds check.
class SourceWindow {
 public:
  // Points into the plane if it can, and otherwise copies the window with the edges repeated. False if the window is
  // too large for that.
  bool open(const Pass& pass, const PassSource& source, const TileHeader& tile);

  // The pixel that positions count from.
  const std::uint8_t* origin = nullptr;
  int pitch = 0;  // In samples, it fits in 16 bits.
  int pixel_bytes = 0;
  // Turns the tile's positions into ones from that pixel.
  Regrid regrid;
  // Taps on each side of a position, at the tile's largest scale.
  int radius_x = 0;
  int radius_y = 0;
  bool widened = false;

 private:
  void copy(const PassSource& source, const Window& window);

  std::vector<std::uint8_t> copy_;
};

// Asks the cache for what a tile will read and write: its rows are too many and too short for hardware prefetchers.
void prefetch_tile(const Pass& pass, int column, int row);

}  // namespace undistort
