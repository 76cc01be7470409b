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

// A map for cv::remap.
inline cv::Mat dense_map(const Mapping& mapping) {
  return cv::Mat(dense_positions(mapping), true).reshape(2, mapping.output_size().height);
}

}  // namespace undistort::test
