#pragma once

#include "warp/image.h"
#include "warp/view/view.h"

namespace undistort {

// An rgb24 picture of the source frame, at most 1280 pixels a side. What the view keeps is white, the rest of the valid
// region gray, and what lies outside the lens's domain red. Blue lines are straight and evenly spaced in the output.
Frame draw_diagram(const Eye& eye);

}  // namespace undistort
