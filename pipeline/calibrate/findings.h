#pragma once

#include "pipeline/calibrate/board_coverage.h"
#include "pipeline/calibrate/fit/lens_fit.h"
#include "pipeline/calibrate/fit/pair_fit.h"

namespace undistort {

// All that the footage of one camera or a pair has told, as far as it went.
struct Findings {
  std::vector<Footage> footage;
  std::vector<LensFit> fits;  // For each camera. Without models, if its views were refused.
  std::optional<std::size_t> model;
  std::optional<PairFit> pair;        // In metres.
  std::vector<std::string> left_out;  // Inputs with pictures of an odd size.
  std::string refusal;                // Why this is no calibration, and what to film.

  BoardCoverage coverage(std::size_t camera) const { return {footage[camera], fits[camera].views}; }
  std::string name(std::size_t camera) const { return footage.size() == 1 ? "camera" : camera == 0 ? "left" : "right"; }
  // Only once a model is chosen.
  const ModelFit& chosen(std::size_t camera) const { return fits[camera].models.at(model.value_or(SIZE_MAX)); }
  const Camera& camera(std::size_t index) const;
};

// The share of the way to each corner that the board should go.
inline constexpr double good_reach = 0.8;

// What the views lack that no fit could make up for, with what to film; empty if nothing.
std::string lack_in_views(const Footage& footage, const Sightings& views);
// Whether the board has been turned enough to tell the focal length.
bool is_tilted_enough(const Camera& camera, const Sightings& views);

// Throws Error on a request to stop.
Findings find_calibration(std::vector<Footage> footage, const CalibrateSettings& settings, const std::stop_token& stop);

}  // namespace undistort
