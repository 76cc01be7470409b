#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "config/geometry_settings.h"

namespace undistort {

struct InspectSettings {
  std::optional<Size> frame_size;  // The calibration's if none.
  bool json = false;
  std::filesystem::path picture;  // Where to draw the distortion grid, if anywhere.
  bool overwrite = false;
  std::vector<std::filesystem::path> other_inputs;  // Never replaced.
};

// Returns the report on a calibration and its view.
std::string inspect(const GeometrySettings& geometry, const InspectSettings& settings);

}  // namespace undistort
