#pragma once

#include <span>
#include <vector>

#include "config/camera_choice.h"
#include "warp/view/fit_view.h"

namespace undistort {

// Which way the views of one camera, or of a stereo pair, face.
struct Aim {
  std::vector<Stance> stances;  // One for each camera. A pair's translations count from its left camera.
  Direction direction;          // Turns all of them.
  // The stances keep the baseline where the calibration's own R puts it, so that rows still match the other camera's.
  bool keeps_own_rectification = false;
  // The view's file records a direction that does not rectify these cameras, so it is of another calibration.
  bool passes_over_record = false;

  Mat3 source_from_view(std::size_t eye) const { return stances[eye].source_from_view * old_from_new(direction); }
};

// Whether the calibration defines a view for the camera, or a rectified view for both cameras of the pair.
bool defines_views(std::span<const ChosenCamera> cameras);
// Whether the camera's own view is one side of a rectified pair.
bool is_of_rectified_pair(const CameraRecord& camera);

// These throw UsageError for two cameras that are no stereo pair, or are in the wrong order.
// As the calibration's R and P say. It must define views.
Aim defined_aim(std::span<const ChosenCamera> cameras, Direction direction);
// One camera looks along its axis, and a pair is rectified.
Aim fitted_aim(std::span<const ChosenCamera> cameras, Direction direction);
// As the output that a camera file describes was drawn. A forward run's --rotate replaces the direction in the file.
// Any other file, and one whose direction would leave a pair's rows unmatched, gives the cameras' own aim.
Aim recorded_aim(std::span<const ChosenCamera> cameras, const CameraRecord& file, const GeometrySettings& settings);

}  // namespace undistort
