#pragma once

#include <array>
#include <optional>
#include <string>

#include "warp/view/view.h"

namespace undistort {

// The output's camera as a ROS camera_info file. Only a pinhole gets a projection matrix.
// `quarter_turns` are those that make the stored frames upright.
std::string camera_info_text(const View& view, const std::string& name, int quarter_turns);

// A real camera as ROS's own calibration writes it, with the pinhole view as R and P.
std::string calibration_info_text(const Eye& eye, const std::string& name);

// The K in that file, row by row, if it is a pinhole's and describes the stored frames.
std::optional<std::array<double, 9>> stored_camera_matrix(const View& view, int quarter_turns);

}  // namespace undistort
