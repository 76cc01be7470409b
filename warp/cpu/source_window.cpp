#include "warp/cpu/source_window.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "warp/kernel/scalar.h"

namespace undistort {
namespace {

constexpr std::ptrdiff_t largest_copy = 4 << 20;
constexpr int cache_line = 64;

template <int ForWriting>
void prefetch_rows(const std::uint8_t* first, std::ptrdiff_t pitch, int row_bytes, int rows) {
  for (int y = 0; y < rows; ++y, first += pitch) {
    // The tile before has brought in the line that holds the first byte.
    for (int x = row_bytes - 1; x >= 0; x -= cache_line) __builtin_prefetch(first + x, ForWriting, 2);
  }
}

}  // namespace

bool SourceWindow::open(const Pass& pass, const PassSource& source, const TileHeader& tile) {
  const Regrid& grid = source.regrid;
  const scalar::Coordinate left = scalar::coordinate(0, tile.left * grid.scale_x + grid.shift_x);
  const scalar::Coordinate top = scalar::coordinate(0, tile.top * grid.scale_y + grid.shift_y);
  regrid = {grid.scale_x, grid.scale_y, left.fraction, top.fraction};
  pixel_bytes = source.component.step * sample_bytes(pass.source_type);

  const float widen_x = scalar::widening(tile.scale_x * scale_unit * grid.scale_x);
  const float widen_y = scalar::widening(tile.scale_y * scale_unit * grid.scale_y);
  widened = pass.filter != Interpolation::nearest && std::max(widen_x, widen_y) > 1;
  radius_x = scalar::widened_radius(pass.filter, widen_x);
  radius_y = scalar::widened_radius(pass.filter, widen_y);

  // One more row is loaded than any tap needs; see BlockRows.
  const Window window{left.whole + 1 - radius_x, top.whole + 1 - radius_y,
                      static_cast<int>(std::ceil(left.fraction + tile.width * grid.scale_x)) + 2 * radius_x - 1,
                      static_cast<int>(std::ceil(top.fraction + tile.height * grid.scale_y)) + 2 * radius_y};
  const bool inside = window.left >= 0 && window.top >= 0 && window.top + window.height <= source.size.height &&
                      (window.left + window.width) * pixel_bytes + load_bytes <= source.size.width * pixel_bytes;
  const int longest_pitch = std::numeric_limits<std::int16_t>::max() * sample_bytes(pass.source_type);
  if (inside && std::abs(source.pitch) <= longest_pitch) {
    origin = source.data + top.whole * source.pitch + left.whole * pixel_bytes;
    pitch = static_cast<int>(source.pitch);
    return true;
  }

  pitch = window.width * pixel_bytes;
  if (pitch > longest_pitch || std::ptrdiff_t{pitch} * window.height > largest_copy) return false;
  copy(source, window);
  origin = copy_.data() + (radius_y - 1) * pitch + (radius_x - 1) * pixel_bytes;
  return true;
}

void SourceWindow::copy(const PassSource& source, const Window& window) {
  copy_.resize(std::max<std::size_t>(copy_.size(), pitch * window.height + load_bytes));
  const int begin = std::clamp(-window.left, 0, window.width);
  const int end = std::clamp(source.size.width - window.left, begin, window.width);
  for (int y = 0; y < window.height; ++y) {
    const std::uint8_t* from = source.data + std::clamp(window.top + y, 0, source.size.height - 1) * source.pitch;
    const std::uint8_t* last = from + (source.size.width - 1) * pixel_bytes;
    std::uint8_t* to = copy_.data() + y * pitch;
    for (int x = 0; x < begin; ++x) std::memcpy(to + x * pixel_bytes, from, pixel_bytes);
    std::memcpy(to + begin * pixel_bytes, from + std::max(window.left, 0) * pixel_bytes, (end - begin) * pixel_bytes);
    for (int x = end; x < window.width; ++x) std::memcpy(to + x * pixel_bytes, last, pixel_bytes);
  }
}

void prefetch_tile(const Pass& pass, int column, int row) {
  if (column >= pass.map.columns) return;
  const TileHeader& tile = pass.map.tiles[row * pass.map.columns + column].header;
  for (int s = 0; s < pass.source_count && tile.width <= 4 * tile_side && tile.height <= 4 * tile_side; ++s) {
    const PassSource& source = pass.sources[s];
    if (s > 0 && source.data == pass.sources[s - 1].data) continue;
    const int pixel_bytes = source.component.step * sample_bytes(pass.source_type);
    const int left = std::max(static_cast<int>(tile.left * source.regrid.scale_x), 0);
    const int top = std::max(static_cast<int>(tile.top * source.regrid.scale_y) - 1, 0);
    prefetch_rows<0>(source.data + top * source.pitch + left * pixel_bytes, source.pitch,
                     static_cast<int>(tile.width * source.regrid.scale_x) * pixel_bytes + load_bytes,
                     std::min(static_cast<int>(tile.height * source.regrid.scale_y) + 3, source.size.height - top));
  }
  for (int t = 0; t < pass.target_count; ++t) {
    const PassTarget& target = pass.targets[t];
    if (t > 0 && target.data == pass.targets[t - 1].data) continue;
    const int row_bytes = tile_side * target.component.step * sample_bytes(pass.target_type);
    prefetch_rows<1>(target.data + row * tile_side * target.pitch + column * row_bytes, target.pitch, row_bytes,
                     std::min(tile_side, target.size.height - row * tile_side));
  }
}

}  // namespace undistort
