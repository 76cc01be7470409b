#pragma once

#include "warp/backend.h"

namespace undistort {

struct Throughput {
  double frames_per_second = 0;
  // Means for one frame.
  double upload_ms = 0;
  double kernel_ms = 0;
  double download_ms = 0;
  // The share of kernels that ran during both another frame's upload and a third's download.
  double overlapped_share = 0;
};

// Streams copies of a frame through a warp, from host memory to host memory, for about this long.
Throughput measure_throughput(Backend& backend, Warp& warp, const ConstFrameView& source, const FrameFormat& output,
                              double seconds);

}  // namespace undistort
