#pragma once

// The Undistorter with the parts of it that only the pipeline sees, and the choice of its backend.

#include "config/corrector.h"
#include "pipeline/undistorter.h"
#include "warp/backend.h"

namespace undistort {

// Whether the settings leave the choice open, and the CPU would be done about when a GPU was ready.
bool is_too_short_for_gpu(const EngineSettings& settings);
// How many GPUs CUDA sees; 0 without a driver.
int count_gpus();
// Picks a backend as the settings say, and logs which. Throws Error if CUDA is asked for and cannot run.
std::unique_ptr<Backend> make_backend(const EngineSettings& settings);

}  // namespace undistort
