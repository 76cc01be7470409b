#pragma once

#include "pipeline/calibrate/findings.h"

namespace undistort {

std::string report_text(const Findings& findings);
std::string report_json(const Findings& findings);
// RGB: where the board has been, with a pair side by side.
cv::Mat report_picture(const Findings& findings);

}  // namespace undistort
