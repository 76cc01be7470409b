#include "warp/cpu/scalar_tile.h"

#include <algorithm>

#include "warp/kernel/scalar.h"

namespace undistort {

void warp_tile_scalar(const Pass& pass, int column, int row) {
  const Tile& tile = pass.map.tiles[row * pass.map.columns + column];
  const int right = std::min((column + 1) * tile_side, pass.map.size.width);
  const int bottom = std::min((row + 1) * tile_side, pass.map.size.height);
  with_filter(pass.filter, [&]<Interpolation Filter>(FilterTag<Filter>) {
    with_sample_type(pass.source_type, [&]<class T>(TypeTag<T>) {
      for (int y = row * tile_side; y < bottom; ++y) {
        for (int x = column * tile_side; x < right; ++x) scalar::warp_pixel<Filter, T>(pass, tile, x, y);
      }
    });
  });
}

}  // namespace undistort
