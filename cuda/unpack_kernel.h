#pragma once

#include <cuda_runtime_api.h>

#include "warp/image.h"

namespace undistort::cuda {

// Enqueues CodecLane::unpack. The frame's sides are even, and each plane is aligned to two samples.
void launch_unpack(ConstPlaneView luma, ConstPlaneView chroma, const FrameView& planar, cudaStream_t stream);

}  // namespace undistort::cuda
