#pragma once

#include <stop_token>

#include "config/geometry_settings.h"
#include "pipeline/calibrate/fit/lens_solver.h"
#include "pipeline/calibrate/statistics.h"

namespace undistort {

struct ModelFit {
  LensForm form;
  std::optional<Camera> camera{};
  // RMS pixels: of the views that it was fitted to, and of each when the fit was made without it.
  double error = unbounded_error;
  double held_out_error = unbounded_error;
  std::vector<double> held_out_view_errors{};
  // Standard deviations, from how those fits differ: of the focal length, as a share, and in pixels of the place in the
  // picture that is least sure.
  double focal_uncertainty = unbounded_error;
  double frame_uncertainty = unbounded_error;
  bool folds = false;  // Within the picture.

  bool is_sound() const { return camera && !folds && held_out_error < unbounded_error; }
};

struct LensFit {
  Sightings views;  // Without outliers.
  std::vector<std::string> dropped_views;
  std::size_t dropped_corners = 0;  // Of the other views.
  std::vector<ModelFit> models;     // Simplest first.
  BoardShape shape{};
  bool changes_midway = false;  // The earlier and the later views are of different lenses.

  const ModelFit& closest() const { return *std::ranges::min_element(models, {}, &ModelFit::error); }
};

struct LensFitSetup {
  Size size;
  std::optional<double> image_circle{};  // The radius beyond which the frame is dark.
  std::optional<ModelChoice> model{};
  std::stop_token stop{};
};

// Drops outliers, and fits each model. Throws Error on a request to stop.
LensFit fit_lens(const Sightings& views, const LensFitSetup& setup);

// The corners of a view that are within `most_error` pixels; nothing if many are not.
std::optional<Sighting> without_outliers(const Camera& camera, const Sighting& view, double most_error);
// That limit, from all errors.
double outlier_limit(const std::vector<double>& errors);

}  // namespace undistort
