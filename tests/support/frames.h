#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <random>

#include "warp/image.h"

namespace undistort::test {

inline FrameFormat format_of(std::string_view layout, Size size) {
  return {.layout = &pixel_layout(layout), .size = size};
}

// The largest code; 1 for float.
inline double full_scale(const PixelLayout& layout) {
  return layout.type == SampleType::f32 ? 1 : (1 << layout.depth) - 1;
}

template <class Byte>
Byte* sample_address(const BasicFrameView<Byte>& frame, int component, int x, int y) {
  const Component& at = frame.format.layout->components[component];
  return frame.planes[at.plane].row(y) + (at.offset + x * at.step) * frame.format.layout->sample_bytes();
}

inline double sample_at(const ConstFrameView& frame, int component, int x, int y) {
  const PixelLayout& layout = *frame.format.layout;
  const std::uint8_t* address = sample_address(frame, component, x, y);
  if (layout.type == SampleType::u8) return *address;
  if (layout.type == SampleType::f32) return *reinterpret_cast<const float*>(address);
  return *reinterpret_cast<const std::uint16_t*>(address) / static_cast<double>(1 << layout.shift);
}

inline double largest_difference(const ConstFrameView& a, const ConstFrameView& b) {
  double largest = 0;
  for (int c = 0; c < a.format.layout->component_count; ++c) {
    const Size size = a.format.layout->component_size(c, a.format.size);
    for (int k = 0; k < size.width * size.height; ++k) {
      const auto [y, x] = std::div(k, size.width);
      largest = std::max(largest, std::abs(sample_at(a, c, x, y) - sample_at(b, c, x, y)));
    }
  }
  return largest;
}

// Sets each sample to value(component, x, y).
template <class Value>
void paint(const FrameView& frame, Value value) {
  const PixelLayout& layout = *frame.format.layout;
  for (int c = 0; c < layout.component_count; ++c) {
    const Size size = layout.component_size(c, frame.format.size);
    for (int y = 0; y < size.height; ++y) {
      for (int x = 0; x < size.width; ++x) {
        std::uint8_t* address = sample_address(frame, c, x, y);
        const double v = value(c, x, y);
        if (layout.type == SampleType::u8) *address = static_cast<std::uint8_t>(std::lround(v));
        if (layout.type == SampleType::u16) *reinterpret_cast<std::uint16_t*>(address) = std::lround(v) << layout.shift;
        if (layout.type == SampleType::f32) *reinterpret_cast<float*>(address) = static_cast<float>(v);
      }
    }
  }
}

inline void paint_noise(const FrameView& frame, unsigned seed) {
  std::minstd_rand random(seed + 1);
  const double scale = full_scale(*frame.format.layout) / std::minstd_rand::max();
  paint(frame, [&](int, int, int) { return random() * scale; });
}

inline Frame noise_frame(const FrameFormat& format, unsigned seed = 0) {
  Frame frame = make_frame(format);
  paint_noise(frame.view, seed);
  return frame;
}

}  // namespace undistort::test
