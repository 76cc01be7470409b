#pragma once

#include "warp/gpu.h"

namespace undistort::cuda {

// See Gpu::video_engines and Gpu::open_lane.
int count_video_engines(int device);
std::unique_ptr<CodecLane> make_codec_lane(int device);

}  // namespace undistort::cuda
