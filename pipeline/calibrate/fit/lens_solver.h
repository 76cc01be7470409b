#pragma once

#include "pipeline/calibrate/board/sighting.h"
#include "warp/lens/camera.h"

namespace undistort {

struct LensForm {
  std::string_view model;
  int coefficients;

  bool is_fisheye() const { return model == "fisheye"; }
};

// A plain fisheye that has about the right focal length, from which the solvers can start whatever the lens.
Camera rough_camera(const Sightings& views, Size size);

// Nothing if OpenCV's solver fails. `start` may be of any model.
std::optional<Camera> solve_lens(LensForm form, const Sightings& views, const Camera& start);

}  // namespace undistort
