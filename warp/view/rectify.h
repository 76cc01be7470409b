#pragma once

#include <array>

#include "warp/view/fit_view.h"

namespace undistort {

// Whether a baseline runs more up and down than across.
inline bool is_vertical(Vec3 baseline) { return std::abs(baseline.y) > std::abs(baseline.x); }

// Turns two cameras to face the same way, square to their baseline, so that a point has one row in both views. If one
// camera stands above the other, it has one column instead. Throws UsageError if no such turn exists.
std::array<Stance, 2> rectify(const Camera& left, const Camera& right, const Pose& right_from_left);

}  // namespace undistort
