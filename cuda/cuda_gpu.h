#pragma once

#include "warp/gpu.h"

namespace undistort::cuda {

// Loads nothing until it is used.
std::unique_ptr<Gpu> make_gpu(int device);

}  // namespace undistort::cuda
