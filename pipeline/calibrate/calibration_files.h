#pragma once

#include "pipeline/calibrate/findings.h"

namespace undistort {

// A file for each camera. Its P is the `crop` view, rectified for a pair.
std::vector<std::string> ros_files(const Findings& findings);
// One file, with the names of OpenCV's own samples. A pair's cameras must have one size.
std::string opencv_file(const Findings& findings);

}  // namespace undistort
