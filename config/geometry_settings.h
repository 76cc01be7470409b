#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "warp/view/view_options.h"

namespace undistort {

struct StoredMap;

// Which pictures of a stereo pair a frame holds.
enum class Stereo : std::uint8_t { off, left, right, side_by_side };

// What a file's unlabelled coefficients mean.
enum class ModelChoice : std::uint8_t { from_file, radtan, fisheye };

// How the camera made frames of another aspect ratio than its calibration's. If that is unknown, they are refused.
enum class AspectChange : std::uint8_t { unknown, cropped, stretched, extended };

// A calibration as OpenCV gives it.
struct Intrinsics {
  std::array<double, 9> matrix{};    // K, row by row.
  std::vector<double> distortion{};  // D: 4, 5, 8, 12 or 14 numbers, or 4 with ModelChoice::fisheye.
  std::optional<Size> size{};  // Of the pictures that it was made from. Without it, any frame counts as that size.
};

// Everything that decides where pixels go.
struct GeometrySettings {
  std::filesystem::path calibration{};
  std::optional<Intrinsics> intrinsics{};  // In place of a file.
  // For a pair: the right camera's file, or OpenCV's extrinsics.
  std::filesystem::path second_calibration{};
  // A name or an index from 0; for a pair, two with a comma between. Needed if the file's cameras differ.
  std::string camera{};
  ModelChoice model = ModelChoice::from_file;
  std::optional<Size> calibration_size{};  // Replaces the file's.
  AspectChange aspect_change = AspectChange::unknown;

  ViewOptions view{};
  std::filesystem::path view_file{};  // A calibration whose pinhole camera is the view.
  bool inverse = false;               // Frames show the view, and the output the real camera.
  Stereo stereo = Stereo::off;

  // A stored map, in place of all the above.
  std::filesystem::path map{};
  // Decodes a map that is a picture rather than a .npy array. undistort::video has one: read_st_map.
  std::function<StoredMap(const std::filesystem::path&)> read_map_picture{};

  // The files that it names, which no output may replace.
  std::vector<std::filesystem::path> files() const {
    std::vector paths{calibration, second_calibration, view_file, map};
    std::erase(paths, std::filesystem::path());
    return paths;
  }
};

}  // namespace undistort
