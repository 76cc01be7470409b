#pragma once

#include "warp/backend.h"

namespace undistort {

struct Throughput {
  double frames_per_second = 0;
  // Means for one frame.
  double upload_ms = 0;
  double kernel_ms = 0;
  double download_ms = 0;
  // The shares of the kernels' and the downloads' time during which a later frame was being uploaded.
  double kernel_overlap = 0;
  double download_overlap = 0;
};

// Streams copies of a frame through a warp, from host memory to host memory, for about this long.
Throughput measure_throughput(Backend& backend, Warp& warp, const ConstFrameView& source, const FrameFormat& output,
                              double seconds);

}  // namespace undistort
