#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "warp/lens/camera.h"

namespace undistort {

// A rectified pinhole view that a file defines, as ROS does with R and P.
struct DefinedView {
  Affine2 matrix;
  Mat3 source_from_view;
  Vec3 translation;
  std::optional<Size> size;  // None: the camera's.
  bool operator==(const DefinedView&) const = default;
};

// One camera as its file describes it, but with pixel centres at integers.
struct CameraRecord {
  std::string name;
  LensSpec lens;  // No model: the file does not rule out either of OpenCV's two.
  Affine2 matrix;
  std::optional<Size> size;
  // The file gives only an angle: `matrix` is for a frame one unit wide, and the principal point is any frame's centre.
  bool fits_any_size = false;
  std::optional<DefinedView> view;
  std::optional<Pose> camera_from_rig;
  std::optional<Mat3> source_from_view;  // In an output's camera file: how it was turned from the real camera.
  int quarter_turns = 0;                 // There too: those that made the stored frames fit the real camera.
  bool is_alternative = false;           // Another mode of the first camera, used only when it is asked for.
  std::vector<std::string> notes;        // Liberties taken in reading it.
  std::string problem;                   // Why it cannot correct pictures, if so. Its neighbours in the file may.
  std::string model_question;            // Why the model is left open, if the user must be asked whatever its terms.
  // If the model is left open and the file names its terms: those of a fisheye, whose k3 and k4 lie elsewhere in a
  // list.
  std::vector<double> fisheye_coefficients;
};

struct Calibration {
  std::string origin;  // The files' names, to start messages with.
  std::string format;
  std::vector<CameraRecord> cameras;  // At least one.
};

struct CalibrationText {
  std::string name;
  std::string bytes;
};

// Recognises the format by content. Two files are the cameras of a pair, or OpenCV's intrinsics and extrinsics.
// Throws UsageError, naming the file and the key.
Calibration read_calibration(std::span<const std::filesystem::path> paths);
Calibration parse_calibration(std::vector<CalibrationText> files);

}  // namespace undistort
