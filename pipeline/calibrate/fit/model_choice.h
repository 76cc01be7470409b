#pragma once

#include "pipeline/calibrate/fit/lens_fit.h"

namespace undistort {

// The index of the simplest model that the views of all these cameras support; nothing if none is sound for all.
std::optional<std::size_t> choose_model(const std::vector<LensFit>& fits);

// For the next two, the picture is the frame, or the part of it that is in the circle.

// Whether the lens turns back on itself, or has a pole, within the picture.
bool folds_in_picture(const Camera& camera, std::optional<double> image_circle);

// The RMS pixels by which other fits differ from a camera, at the place in the picture where that is most.
double disagreement_in_picture(const Camera& camera, const std::vector<Camera>& others,
                               std::optional<double> image_circle);

}  // namespace undistort
