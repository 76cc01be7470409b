#include "cuda/staging.h"

#include <algorithm>

#include "warp/kernel/scalar.h"

namespace undistort::cuda {
namespace {

// The sampler has seven bits for a position's whole part, and a warp copies at most 32 chunks of a row.
constexpr int longest_side = 126;
constexpr int longest_row_bytes = tile_side * chunk_bytes;
// Larger windows are read too thinly to repay the copy.
constexpr int largest_window_pixels = 80 * 80;
constexpr int largest_block_bytes = 40 << 10;
// With no more than this, a multiprocessor holds enough warps to hide its latencies.
constexpr int bytes_per_warp = 4608;
constexpr int enough_warps = 40;
constexpr int banks = 32;

int rows_for(int height, const StagingNeeds& needs) { return height + 2 * needs.radius - 1; }

// Includes the worst alignment of the window's first byte.
int pitch_for(int width, const StagingNeeds& needs) {
  const int misalignment = chunk_bytes - (needs.pixel_bytes & -needs.pixel_bytes);
  return (rows_for(width, needs) * needs.pixel_bytes + misalignment + chunk_bytes - 1) / chunk_bytes * chunk_bytes;
}

bool fits(int width, int height, int pitch, const StagingNeeds& needs) {
  return std::max(width, height) <= longest_side && width * height <= largest_window_pixels &&
         pitch_for(width, needs) <= longest_row_bytes && pitch * rows_for(height, needs) * needs.planes <= largest_block_bytes;
}

// How many turns shared memory takes to serve one load for a tile's middle row, summed over a sample of tiles.
int bank_turns(const TileMap& map, const Staging& staging, int pixel_bytes) {
  constexpr std::size_t sample_size = 37;
  const TileMapView view = map.view();
  int turns = 0;
  for (std::size_t k = 0; k < sample_size; ++k) {
    const Tile& tile = map.tiles[(2 * k + 1) * map.tiles.size() / (2 * sample_size)];
    if (tile.header.width > staging.max_width || tile.header.height > staging.max_height) continue;
    int words_in_bank[banks] = {};
    int previous = -1;
    for (int lane = 0; lane < tile_side; ++lane) {
      const scalar::Position p = scalar::position_in_tile(view, tile, lane, tile_side / 2);
      if (!p.valid) continue;
      const int word = (static_cast<int>(p.y) * staging.pitch + static_cast<int>(p.x) * pixel_bytes) / 4;
      if (word != previous) ++words_in_bank[word % banks];
      previous = word;
    }
    turns += std::ranges::max(words_in_bank);
  }
  return turns;
}

// Which lanes meet in one bank depends on the pitch and on how the map slopes.
void widen_pitch_against_conflicts(const TileMap& map, const StagingNeeds& needs, Staging& staging) {
  Staging candidate = staging;
  int fewest = bank_turns(map, staging, needs.pixel_bytes);
  for (int step = 1; step < banks * 4 / chunk_bytes; ++step) {
    candidate.pitch += chunk_bytes;
    if (!fits(candidate.max_width, candidate.max_height, candidate.pitch, needs)) return;
    const int turns = bank_turns(map, candidate, needs.pixel_bytes);
    if (turns * 10 > fewest * 9) continue;  // Not worth the memory.
    fewest = turns;
    staging = candidate;
  }
}

}  // namespace

Staging choose_staging(const TileMap& map, const StagingNeeds& needs) {
  std::vector<Size> windows;
  for (const Tile& tile : map.tiles) {
    if (!tile.header.shrinks()) windows.push_back({tile.header.width, tile.header.height});
  }
  std::ranges::sort(windows, {}, [](Size window) { return std::max(window.width, window.height); });

  Staging staging{.max_width = 1, .max_height = 1};
  for (const Size window : windows) {
    const int width = std::max(staging.max_width, window.width);
    const int height = std::max(staging.max_height, window.height);
    if (!fits(width, height, pitch_for(width, needs), needs)) continue;
    staging = {width, height};
  }
  staging.pitch = pitch_for(staging.max_width, needs);
  widen_pitch_against_conflicts(map, needs, staging);
  staging.plane_bytes = staging.pitch * rows_for(staging.max_height, needs);

  int warps = needs.planes;
  while (warps < block_warps &&
         (staging.plane_bytes * needs.planes > warps * bytes_per_warp || needs.tiles_per_processor * warps < enough_warps * needs.planes)) {
    warps *= 2;
  }
  staging.warps_per_tile_log2 = warps / 2;
  return staging;
}

}  // namespace undistort::cuda
