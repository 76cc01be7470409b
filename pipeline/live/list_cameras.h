#pragma once

#include <filesystem>
#include <string>

namespace undistort {

// The modes of this camera, or of all if the path is empty, for people to read. Empty if there is no camera.
std::string list_cameras(const std::filesystem::path& camera = {});

}  // namespace undistort
