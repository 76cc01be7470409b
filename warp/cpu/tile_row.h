#pragma once

#include <string>
#include <vector>

#include "warp/kernel/pass.h"

namespace undistort {

// Warps one row of tiles of a bound pass, with the best instruction set that the processor has.
void warp_tile_row(const Pass& pass, int row);

// That instruction set, by Highway's name: "AVX2", "AVX3" (AVX-512), "NEON".
std::string simd_target_name();
// For tests and benchmarks: all that are built in and can run here, best first.
std::vector<std::string> simd_targets();
// Makes the whole process use one of those, or the best again if the name is empty. No warp may be running.
void use_simd_target(const std::string& name);

}  // namespace undistort
