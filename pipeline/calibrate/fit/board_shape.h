#pragma once

#include <functional>

#include "pipeline/calibrate/board/sighting.h"
#include "warp/lens/camera.h"

namespace undistort {

// Fits a lens to views, from a camera that is near it; nothing if that fails.
using LensSolver = std::function<std::optional<Camera>(const Sightings&, const Camera&)>;

struct ShapedFit {
  BoardShape shape;
  Camera camera;
};

// The bend and stretch of the print, with the lens that goes with them. Nothing if the shape that the views have
// explains them about as well. `camera` is the fit to that one.
std::optional<ShapedFit> fit_board_shape(const Sightings& views, const Camera& camera, const LensSolver& solve);

Sightings with_shape(Sightings views, const BoardShape& shape);

}  // namespace undistort
