#pragma once

// Any pass, one pixel at a time: the GPU's general kernel, and the CPU's way with the few tiles that vectors cannot do.

#include <cmath>
#include <type_traits>

#include "warp/kernel/filter.h"
#include "warp/kernel/pass.h"

namespace undistort::scalar {

using Real = float;
UNDISTORT_SHARED_INLINE float splat(float value) { return value; }
UNDISTORT_SHARED_INLINE float mul_add(float a, float b, float c) { return a * b + c; }
UNDISTORT_SHARED_INLINE float square_root(float value) { return sqrtf(value); }
UNDISTORT_SHARED_INLINE float choose(bool condition, float yes, float no) { return condition ? yes : no; }
#ifdef __CUDA_ARCH__
UNDISTORT_SHARED_INLINE float minimum(float a, float b) { return fminf(a, b); }
UNDISTORT_SHARED_INLINE float maximum(float a, float b) { return fmaxf(a, b); }
#else
UNDISTORT_SHARED_INLINE float minimum(float a, float b) { return a < b ? a : b; }
UNDISTORT_SHARED_INLINE float maximum(float a, float b) { return a > b ? a : b; }
#endif

#include "warp/kernel/pixel_math-inl.h"

// From the corner of the tile's window.
struct Position {
  float x = 0;
  float y = 0;
  float scale_x = 1;
  float scale_y = 1;
  bool valid = false;
};

UNDISTORT_SHARED_INLINE Position position_in_tile(const TileMapView& map, const Tile& tile, int column, int row) {
  const TileHeader& header = tile.header;
  Position p;
  if (header.kind == TileKind::fill) return p;
  if (header.kind == TileKind::dense) {
    const float* pixel = map.dense_arrays(header) + row * tile_side + column;
    p = {pixel[0], pixel[tile_area]};
    if (header.shrinks()) p = {p.x, p.y, pixel[2 * tile_area], pixel[3 * tile_area]};
  } else {
    const float u = column - tile_centre;
    const float v = row - tile_centre;
    p = {column_curve(tile.x, u).value(v), column_curve(tile.y, u).value(v)};
    if (header.shrinks()) p = {p.x, p.y, local_scale(tile.x, u, v), local_scale(tile.y, u, v)};
  }
  p.valid = header.kind == TileKind::whole || is_within(map.limits.seen_from(header), p.x, p.y);
  return p;
}

// A coordinate in a plane, split so that large frames lose no precision.
struct Coordinate {
  int whole;
  float fraction;
};

UNDISTORT_SHARED_INLINE Coordinate coordinate(int origin, float offset) {
  const float whole = floorf(offset);
  return {origin + static_cast<int>(whole), offset - whole};
}

// Rows of pixels, `step` samples each. Taps past an edge repeat it.
template <class T>
struct ClampedPlane {
  const std::uint8_t* data;
  std::ptrdiff_t pitch;
  Size size;
  int step;

  UNDISTORT_SHARED_INLINE static int clamp(int index, int count) {
    const int not_negative = index > 0 ? index : 0;
    return not_negative < count - 1 ? not_negative : count - 1;
  }
  UNDISTORT_SHARED_INLINE const T* row(int y) const {
    return reinterpret_cast<const T*>(data + clamp(y, size.height) * pitch);
  }
  UNDISTORT_SHARED_INLINE int column(int x) const { return clamp(x, size.width) * step; }
};

// Samples the first `Channels` channels of each pixel. A larger `Alignment` of the pixels allows wider loads.
template <Interpolation Filter, int Channels, int Alignment, class T>
UNDISTORT_SHARED_INLINE void sample(const ClampedPlane<T>& plane, Coordinate x, Coordinate y, float* values) {
  struct alignas(Alignment) Pixel {
    T channel[Channels];
  };
  const auto pixel_at = [&](int i, int j) {
    return *reinterpret_cast<const Pixel*>(plane.row(y.whole + j) + plane.column(x.whole + i));
  };
  if constexpr (Filter == Interpolation::nearest) {
    const Pixel pixel = pixel_at(x.fraction >= 0.5F, y.fraction >= 0.5F);
    UNDISTORT_UNROLL
    for (int c = 0; c < Channels; ++c) values[c] = pixel.channel[c];
  } else {
    constexpr int radius = filter_radius(Filter);
    float across[2 * radius];
    float down[2 * radius];
    tap_weights<Filter>(x.fraction, across);
    tap_weights<Filter>(y.fraction, down);
    UNDISTORT_UNROLL
    for (int j = 0; j < 2 * radius; ++j) {
      float sums[Channels] = {};
      UNDISTORT_UNROLL
      for (int i = 0; i < 2 * radius; ++i) {
        const Pixel pixel = pixel_at(i + 1 - radius, j + 1 - radius);
        UNDISTORT_UNROLL
        for (int c = 0; c < Channels; ++c) sums[c] += across[i] * pixel.channel[c];
      }
      UNDISTORT_UNROLL
      for (int c = 0; c < Channels; ++c) values[c] = j == 0 ? down[j] * sums[c] : values[c] + down[j] * sums[c];
    }
  }
}

// Taps on each side of a position, with the filter widened.
UNDISTORT_SHARED_INLINE int widened_radius(Interpolation filter, float widened_by) {
  return static_cast<int>(ceilf(filter_radius(filter) * widened_by));
}

// Goes four columns at a time, so that a row's weight serves four taps and no array of weights is needed.
template <Interpolation Filter, class T>
UNDISTORT_SHARED_INLINE float sample_widened(const ClampedPlane<T>& plane, Coordinate x, Coordinate y, float widen_x,
                                             float widen_y) {
  const int radius_x = widened_radius(Filter, widen_x);
  const int radius_y = widened_radius(Filter, widen_y);
  const float unit_x = 1 / widen_x;
  const float unit_y = 1 / widen_y;
  float sum = 0;
  float total_weight = 0;
  for (int first = 1 - radius_x; first <= radius_x; first += 4) {
    float across[4];
    int columns[4];
    UNDISTORT_UNROLL
    for (int i = 0; i < 4; ++i) {
      across[i] = weight_at<Filter>((first + i - x.fraction) * unit_x);
      columns[i] = plane.column(x.whole + first + i);
    }
    for (int j = 1 - radius_y; j <= radius_y; ++j) {
      const T* row = plane.row(y.whole + j);
      const float down = weight_at<Filter>((j - y.fraction) * unit_y);
      sum += down * (across[0] * row[columns[0]] + across[1] * row[columns[1]] + across[2] * row[columns[2]] +
                     across[3] * row[columns[3]]);
      total_weight += down * (across[0] + across[1] + across[2] + across[3]);
    }
  }
  return sum / total_weight;
}

template <Interpolation Filter, class T>
UNDISTORT_SHARED_INLINE float sample_source(const PassSource& source, const TileHeader& tile, const Position& p,
                                            std::ptrdiff_t offset) {
  const ClampedPlane<T> plane{source.data + offset + source.component.offset * sizeof(T), source.pitch, source.size,
                              source.component.step};
  const Regrid& grid = source.regrid;
  const Coordinate left = coordinate(0, tile.left * grid.scale_x + grid.shift_x);
  const Coordinate top = coordinate(0, tile.top * grid.scale_y + grid.shift_y);
  const Coordinate x = coordinate(left.whole, left.fraction + p.x * grid.scale_x);
  const Coordinate y = coordinate(top.whole, top.fraction + p.y * grid.scale_y);
  if (Filter != Interpolation::nearest && tile.shrinks()) {
    return sample_widened<Filter>(plane, x, y, widening(p.scale_x * grid.scale_x), widening(p.scale_y * grid.scale_y));
  }
  float value;
  sample<Filter, 1, alignof(T)>(plane, x, y, &value);
  return value;
}

UNDISTORT_SHARED_INLINE void store(const Pass& pass, const PassTarget& target, int x, int y, float value,
                                   std::ptrdiff_t offset) {
  std::uint8_t* row = target.data + offset + y * target.pitch;
  const int index = x * target.component.step + target.component.offset;
  value = value < target.low ? target.low : value > target.high ? target.high : value;  // Keeps a NaN.
  if (pass.target_type == SampleType::f32) {
    reinterpret_cast<float*>(row)[index] = value;
    return;
  }
  const int code = static_cast<int>(rintf(maximum(value, 0))) << pass.target_shift;
  if (pass.target_type == SampleType::u8) {
    row[index] = static_cast<std::uint8_t>(code);
  } else {
    reinterpret_cast<std::uint16_t*>(row)[index] = static_cast<std::uint16_t>(code);
  }
}

// Zero, negative values and NaN mean "unknown", and the largest value "out of range", so they stay. A depth that no
// longer fits becomes unknown, since a clamped one would pass for a measurement.
UNDISTORT_SHARED_INLINE float depth_along_view(float depth, float gain, float largest) {
  if (!(depth > 0 && depth < largest)) return depth;
  return depth * gain < largest ? depth * gain : 0;
}

// (x, y) is in the output, and in this tile. The offsets lead to a later frame of a stack.
template <Interpolation Filter, class T>
UNDISTORT_SHARED_INLINE void warp_pixel(const Pass& pass, const Tile& tile, int x, int y,
                                        std::ptrdiff_t source_offset = 0, std::ptrdiff_t target_offset = 0) {
  const Position position = position_in_tile(pass.map, tile, x % tile_side, y % tile_side);
  float values[4];
  UNDISTORT_UNROLL
  for (int t = 0; t < 4; ++t) values[t] = position.valid ? pass.targets[t].bias : pass.targets[t].fill;
  for (int s = 0; position.valid && s < pass.source_count; ++s) {
    const float value = sample_source<Filter, T>(pass.sources[s], tile.header, position, source_offset);
    UNDISTORT_UNROLL
    for (int t = 0; t < 4; ++t) {
      // A NaN in one float channel must not reach the others.
      if (pass.targets[t].weights[s] != 0) values[t] += pass.targets[t].weights[s] * value;
    }
  }
  if (pass.depth_gains != nullptr && position.valid) {
    const float gain = pass.depth_gains[y * pass.map.size.width + x];
    UNDISTORT_UNROLL
    for (int t = 0; t < 4; ++t) {
      if (pass.targets[t].is_depth) values[t] = depth_along_view(values[t], gain, pass.targets[t].high);
    }
  }
  UNDISTORT_UNROLL
  for (int t = 0; t < 4; ++t) {
    if (t < pass.target_count) store(pass, pass.targets[t], x, y, values[t], target_offset);
  }
}

}  // namespace undistort::scalar
