#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "warp/size.h"

namespace undistort {

enum class SampleType : std::uint8_t { u8, u16, f32 };
constexpr int sample_bytes(SampleType type) { return 1 << static_cast<int>(type); }

enum class ColorModel : std::uint8_t { gray, yuv, rgb };

// Where one component's samples lie in a row, counted in samples: at offset + x * step.
struct Component {
  int plane = 0;
  int offset = 0;
  int step = 1;
};

// How a pixel format is stored. Samples have the machine's byte order.
struct PixelLayout {
  std::string name;  // FFmpeg's, without "le" or "be".
  ColorModel model = ColorModel::gray;
  SampleType type = SampleType::u8;
  int depth = 8;           // Significant bits.
  int shift = 0;           // Zero bits below them: 6 in P010.
  int chroma_shift_x = 0;  // log2 of the subsampling.
  int chroma_shift_y = 0;
  int component_count = 1;
  std::array<Component, 4> components{};  // Y, Y U V or R G B; then alpha, if any.

  int sample_bytes() const { return undistort::sample_bytes(type); }
  int color_count() const { return model == ColorModel::gray ? 1 : 3; }
  bool is_chroma(int component) const { return model == ColorModel::yuv && (component == 1 || component == 2); }
  int plane_count() const;
  Size component_size(int component, Size frame) const;
  // A plane's extent: the width in bytes, the height in rows.
  Size plane_extent(int plane, Size frame) const;
};

// Every layout that is warped as it is stored.
std::span<const PixelLayout> pixel_layouts();
// The layout with this name ("yuv420p10", "nv12", "rgb48", "gbrpf32"), or null.
const PixelLayout* find_pixel_layout(std::string_view name);
// The same, but throws UsageError for an unknown name.
const PixelLayout& pixel_layout(std::string_view name);

}  // namespace undistort
