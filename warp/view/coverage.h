#pragma once

#include <vector>

#include "warp/view/view.h"

// Measures of what a camera sees, and of how much of it a view keeps.

namespace undistort {

// Every `stride`th pixel along a frame's four sides, and its corners.
std::vector<Vec2> border_pixels(Size size, int stride);

// Rays on the edge of the valid picture, where the frame or the lens's domain ends, in no order.
std::vector<Vec3> picture_outline(const Camera& camera);

// Degrees of valid picture on lines through the principal point.
struct FieldOfView {
  double horizontal = 0;
  double vertical = 0;
  double diagonal = 0;
};
FieldOfView field_of_view(const Camera& camera);

// Radians from the axis at which the lens's domain ends, in the direction where it ends first.
double domain_angle(const Lens& lens);

// Shares from 0 to 1, counted on a grid of `samples` a side.
struct Coverage {
  double valid = 0;  // Of the source frame: inside the lens's domain.
  double kept = 0;   // Of the source frame: shown by the view.
  double fill = 0;   // Of the output: without picture.
};
Coverage coverage(const Eye& eye, int samples);

}  // namespace undistort
