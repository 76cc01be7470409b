#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "config/geometry_settings.h"
#include "warp/view/stored_mapping.h"

namespace undistort {

struct MapExportSettings {
  std::filesystem::path output;    // .npy for source positions, .exr for an ST map.
  std::filesystem::path mask;      // Optional.
  std::optional<Size> frame_size;  // The source's; the calibration's if none.
  bool overwrite = false;
  std::vector<std::filesystem::path> other_inputs;  // Never replaced.
};

// Writes the map that the kernels would use, and its camera file.
void export_map(const GeometrySettings& geometry, const MapExportSettings& settings);

// Reads a float picture whose red and green are s and t.
StoredMap read_st_map(const std::filesystem::path& path);

}  // namespace undistort
