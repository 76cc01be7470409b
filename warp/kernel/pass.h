#pragma once

#include <cstddef>
#include <cstdint>

#include "warp/map/tile.h"
#include "warp/pixel_layout.h"
#include "warp/sampling.h"

namespace undistort {

// One component's samples in memory. A plan says where they lie in any frame; binding it to a frame sets the rest.
template <class Byte>
struct Samples {
  Component component;
  int first_column = 0;  // The right picture of a pair starts part-way along the row.
  int first_row = 0;     // A field is every second row.
  int row_step = 1;
  Size size;

  Byte* data = nullptr;  // The first pixel, not yet moved by the component's offset.
  std::ptrdiff_t pitch = 0;
};

// Turns a position on the map's source grid into one on another: chroma that is mixed with luma has its own.
struct Regrid {
  float scale_x = 1;
  float scale_y = 1;
  float shift_x = 0;
  float shift_y = 0;
  bool operator==(const Regrid&) const = default;
};

struct PassSource : Samples<const std::uint8_t> {
  Regrid regrid;
};

// Its value is bias plus the weighted sources, clamped from low to high; or fill.
struct PassTarget : Samples<std::uint8_t> {
  float weights[4] = {};
  float bias = 0;
  float low = 0;
  float high = 0;
  float fill = 0;
  bool is_depth = false;  // The value is multiplied by the pass's depth gain before it is clamped.
};

// The components of one picture that share a map: all that a kernel needs, as plain data.
struct Pass {
  TileMapView map;
  Interpolation filter = Interpolation::linear;
  SampleType source_type = SampleType::u8;
  SampleType target_type = SampleType::u8;
  int target_shift = 0;  // See PixelLayout::shift.
  int source_count = 0;
  int target_count = 0;
  PassSource sources[4];
  PassTarget targets[4];
  // For depth in a turned view: Mapping::depth_gain for each output pixel, row by row. Otherwise null.
  const float* depth_gains = nullptr;
  // Nothing is converted: target k is source k, and both are sorted into whole planes of `step` channels each.
  bool direct = false;
};

template <class T>
struct TypeTag {
  using Type = T;
};

// Calls `visit` with the C++ type of the samples, as a TypeTag.
template <class Visit>
auto with_sample_type(SampleType type, Visit visit) {
  switch (type) {
    case SampleType::u8:
      return visit(TypeTag<std::uint8_t>{});
    case SampleType::u16:
      return visit(TypeTag<std::uint16_t>{});
    default:
      return visit(TypeTag<float>{});
  }
}

// Calls `visit` with 1 to 4 as a std::integral_constant.
template <class Visit>
auto with_channel_count(int channels, Visit visit) {
  switch (channels) {
    case 1:
      return visit(std::integral_constant<int, 1>{});
    case 2:
      return visit(std::integral_constant<int, 2>{});
    case 3:
      return visit(std::integral_constant<int, 3>{});
    default:
      return visit(std::integral_constant<int, 4>{});
  }
}

}  // namespace undistort
