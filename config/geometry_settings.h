#pragma once

#include <cstdint>
#include <filesystem>

namespace undistort {

// Which pictures of a stereo pair a frame holds.
enum class Stereo : std::uint8_t { off, left, right, side_by_side };

// Everything that decides where pixels go.
struct GeometrySettings {
  std::filesystem::path calibration;
  Stereo stereo = Stereo::off;
};

}  // namespace undistort
