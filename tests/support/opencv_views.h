#pragma once

#include <algorithm>
#include <opencv2/core.hpp>

#include "tests/support/mappings.h"
#include "warp/image.h"

namespace undistort::test {

// Borrows one plane of a frame whose planes each hold whole pixels.
inline cv::Mat mat_of(const FrameView& frame, int plane = 0) {
  const PixelLayout& layout = *frame.format.layout;
  const int channels = std::ranges::find(layout.components, plane, &Component::plane)->step;
  const int depth = layout.type == SampleType::u8 ? CV_8U : layout.type == SampleType::u16 ? CV_16U : CV_32F;
  const Size extent = layout.plane_extent(plane, frame.format.size);
  return {extent.height, extent.width / (channels * layout.sample_bytes()), CV_MAKETYPE(depth, channels),
          frame.planes[plane].data, static_cast<std::size_t>(frame.planes[plane].pitch)};
}

// A map for cv::remap, of a plane that has one sample for each `step` pixels both ways.
inline cv::Mat2f dense_map(const Mapping& mapping, int step = 1) {
  const Size size = mapping.output_size();
  cv::Mat2f map((size.height + step - 1) / step, (size.width + step - 1) / step);
  for (int y = 0; y < map.rows; ++y) {
    for (int x = 0; x < map.cols; ++x) {
      const Vec2 p = position_of(mapping, {1.0 * x * step, 1.0 * y * step});
      map(y, x) = {static_cast<float>(p.x / step), static_cast<float>(p.y / step)};
    }
  }
  return map;
}

}  // namespace undistort::test
