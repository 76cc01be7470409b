#pragma once

#include <span>
#include <string>

#include "config/geometry_settings.h"
#include "warp/view/stored_mapping.h"

namespace undistort {

// Reads the settings' map: an H x W x 2 .npy array of source positions, or else a picture. Throws UsageError.
StoredMap read_stored_map(const GeometrySettings& settings);

// The content of such a .npy file.
std::string encode_npy_map(std::span<const float> positions, Size size, Size source);

}  // namespace undistort
