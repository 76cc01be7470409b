#pragma once

#include "pipeline/calibrate.h"
#include "pipeline/calibrate/board/corners.h"

namespace undistort {

// A grid of dark or of light circles that is wholly in view, or none. Each pixel is the centroid of a circle's image.
// Which of its ends comes first is open, if they look alike.
Sighting find_circle_grid(const Reduced& picture, const Board& board);

}  // namespace undistort
