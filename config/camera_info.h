#pragma once

#include <string>

#include "warp/view/view.h"

namespace undistort {

// The output's camera as a ROS camera_info file. Only a pinhole gets a projection matrix.
// `quarter_turns` are those that make the stored frames upright.
std::string camera_info_text(const View& view, const std::string& name, int quarter_turns);

}  // namespace undistort
