#pragma once

#include <optional>
#include <string>

#include "config/rig.h"

namespace undistort {

// What was read, where it is valid and what the view keeps: in plain words, or as JSON. `eye` is the rig's, fitted to
// frames; without one, as for a calibration that has no size, only the lens is described.
std::string inspection_text(const Rig& rig, const std::optional<Eye>& eye);
std::string inspection_json(const Rig& rig, const std::optional<Eye>& eye);

}  // namespace undistort
