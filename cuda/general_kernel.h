#pragma once

#include <cuda_runtime_api.h>

#include "warp/image.h"
#include "warp/kernel/pass.h"

namespace undistort::cuda {

// Warps tiles of any pass, a thread for each pixel. `tiles` lists `count` of them in device memory, or is null for the
// first `count`.
void launch_general(const Pass& pass, const int* tiles, int count, const FrameStack& stack, cudaStream_t stream);

// Throws Error if this build has no code for the current device.
void check_kernels_load();

}  // namespace undistort::cuda
