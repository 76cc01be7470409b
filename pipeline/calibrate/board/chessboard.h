#pragma once

#include "pipeline/calibrate/board/corners.h"

namespace undistort {

// A plain board that is wholly in view, or no corners. Which of its ends comes first is open.
Sighting find_chessboard(const Reduced& picture, Size corners, bool is_thorough);

}  // namespace undistort
