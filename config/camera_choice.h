#pragma once

#include <vector>

#include "config/calibration.h"
#include "config/geometry_settings.h"

namespace undistort {

// A file's camera, with what the file left open settled.
struct ChosenCamera {
  CameraRecord record;
  Camera camera;  // Its size means nothing unless the record has one.
};

// Text that is the same for two cameras just if their lenses, matrices and sizes are.
std::string camera_numbers(const CameraRecord& camera);

// The camera that the settings ask for, or the two of a stereo pair. Throws UsageError rather than guess.
std::vector<ChosenCamera> choose_cameras(const Calibration& calibration, const GeometrySettings& settings);

// The camera of a file that is named as the view: its rectified one if it has one, and without distortion.
ChosenCamera choose_view_camera(const Calibration& calibration, const GeometrySettings& settings);

}  // namespace undistort
