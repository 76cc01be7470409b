#pragma once

#include "warp/kernel/pass.h"

namespace undistort {

// Warps one tile without vectors.
void warp_tile_scalar(const Pass& pass, int column, int row);

}  // namespace undistort
