#include "cuda/staging.h"

#include <algorithm>
#include <bit>

#include "warp/kernel/scalar.h"

namespace undistort::cuda {
namespace {

// The sampler has seven bits for a position's whole part.
constexpr int longest_side = 126;
// Larger windows are read too thinly to repay the copy.
constexpr int largest_window_pixels = 80 * 80;
constexpr int largest_block_bytes = 40 << 10;
// With no more than this, a multiprocessor holds enough warps to hide its latencies.
constexpr int bytes_per_warp = 7000;
constexpr int enough_warps = 40;
constexpr int banks = 32;

// Room in shared memory for any window of up to this size.
struct Room {
  Size window;
  int pitch = 0;

  bool holds(const TileHeader& tile) const { return tile.width <= window.width && tile.height <= window.height; }
};

int with_taps(int length, const StagingNeeds& needs) { return length + 2 * needs.radius - 1; }

// Allows for the worst alignment of the window's first byte.
Room least_room(Size window, const StagingNeeds& needs) {
  const int misalignment = chunk_bytes - (needs.pixel_bytes & -needs.pixel_bytes);
  return {window, (with_taps(window.width, needs) * needs.pixel_bytes + misalignment + chunk_bytes - 1) & -chunk_bytes};
}

bool is_affordable(const Room& room, const StagingNeeds& needs) {
  const auto [width, height] = room.window;
  return std::max(width, height) <= longest_side && width * height <= largest_window_pixels &&
         room.pitch * with_taps(height, needs) * needs.planes <= largest_block_bytes;
}

// Takes in windows from the smallest up.
Room room_for_windows(const TileMap& map, const StagingNeeds& needs) {
  std::vector<Size> windows;
  for (const Tile& tile : map.tiles) {
    if (!tile.header.shrinks()) windows.push_back({tile.header.width, tile.header.height});
  }
  std::ranges::sort(windows, {}, [](Size window) { return std::max(window.width, window.height); });
  Room room = least_room({1, 1}, needs);
  for (const Size window : windows) {
    const Room larger =
        least_room({std::max(room.window.width, window.width), std::max(room.window.height, window.height)}, needs);
    if (is_affordable(larger, needs)) room = larger;
  }
  return room;
}

// How many turns shared memory takes to serve one load for a tile's middle row, summed over a sample of tiles.
int bank_turns(const TileMap& map, const Room& room, int pixel_bytes) {
  constexpr std::size_t sample_size = 37;
  const TileMapView view = map.view();
  int turns = 0;
  for (std::size_t k = 0; k < sample_size; ++k) {
    const Tile& tile = map.tiles[(2 * k + 1) * map.tiles.size() / (2 * sample_size)];
    if (!room.holds(tile.header)) continue;
    int words_in_bank[banks] = {};
    int previous = -1;
    for (int lane = 0; lane < tile_side; ++lane) {
      const scalar::Position p = scalar::position_in_tile(view, tile, lane, tile_side / 2);
      if (!p.valid) continue;
      const int word = (static_cast<int>(p.y) * room.pitch + static_cast<int>(p.x) * pixel_bytes) / 4;
      if (word != previous) ++words_in_bank[word % banks];
      previous = word;
    }
    turns += std::ranges::max(words_in_bank);
  }
  return turns;
}

// Which lanes meet in one bank depends on the pitch and on how the map slopes.
Room padded_against_conflicts(const TileMap& map, const StagingNeeds& needs, const Room& least) {
  Room best = least;
  int fewest = bank_turns(map, best, needs.pixel_bytes);
  for (int padding = chunk_bytes; padding < banks * 4; padding += chunk_bytes) {
    const Room padded{least.window, least.pitch + padding};
    if (!is_affordable(padded, needs)) break;
    const int turns = bank_turns(map, padded, needs.pixel_bytes);
    if (turns * 10 > fewest * 9) continue;  // Not worth the memory.
    fewest = turns;
    best = padded;
  }
  return best;
}

// Whether a row lies half-way between its neighbours to 0.004 px, an error that the kernel halves.
bool is_gentle(const float* terms) {
  float bend = 0;
  float power = 1;
  for (int m = 0; m < 4; ++m, power *= tile_centre) {
    bend += (std::abs(terms[8 + m]) + 3 * tile_centre * std::abs(terms[12 + m])) * power;
  }
  return bend <= 0.004F;
}

Route route_of(const TileMap& map, int index, const Room& room, const StagingNeeds& needs) {
  const Tile& tile = map.tiles[index];
  const TileHeader& header = tile.header;
  if (header.shrinks()) return Route::elsewhere;
  if (header.kind == TileKind::fill || !room.holds(header)) return Route::unstaged;
  const int columns = map.view().columns;
  const bool is_cut =
      (index % columns + 1) * tile_side > map.size.width || (index / columns + 1) * tile_side > map.size.height;
  if (header.kind != TileKind::whole || is_cut || !is_gentle(tile.x) || !is_gentle(tile.y)) return Route::checked;
  const bool is_inside = std::min(header.left, header.top) + 1 >= needs.radius &&
                         header.left + header.width + needs.radius <= needs.source_size.width &&
                         header.top + header.height + needs.radius <= needs.source_size.height;
  return is_inside ? Route::interior : Route::edge;
}

}  // namespace

StagedMap stage_map(const TileMap& map, const StagingNeeds& needs) {
  const Room least = room_for_windows(map, needs);
  const Room room = padded_against_conflicts(map, needs, least);
  StagedMap staged{{.pitch = room.pitch, .plane_bytes = room.pitch * with_taps(room.window.height, needs)}, map.tiles};
  for (int index = 0; index < std::ssize(map.tiles); ++index) {
    staged.tiles[index].header.route = static_cast<std::uint8_t>(route_of(map, index, room, needs));
  }

  const unsigned row_threads = std::bit_ceil<unsigned>(least.pitch / chunk_bytes);
  // Pairs come last in a launch, which would otherwise end with a few warps that have twice the work.
  int warps = std::max<int>(needs.is_pair ? 2 : 1, row_threads / tile_side);
  while (warps < block_warps && (staged.staging.plane_bytes * needs.planes > warps * bytes_per_warp ||
                                 needs.tiles_per_processor * warps < enough_warps)) {
    warps *= 2;
  }
  staged.staging.row_threads_log2 = std::countr_zero(row_threads);
  staged.staging.warps_per_tile_log2 = std::countr_zero<unsigned>(warps);
  return staged;
}

}  // namespace undistort::cuda
