#pragma once

#include "pipeline/calibrate/capture/survey.h"

namespace undistort {

// Inputs that were taken together: one, or a pair's two.
using Take = std::vector<std::filesystem::path>;

// With folders and sequences spelled out as their stills. Throws Error or UsageError.
std::vector<Take> list_takes(const CalibrateSettings& settings);

// Gives the survey every still, and the sharpest frame of each short stretch of a video. Returns a line for each
// damage.
std::vector<std::string> survey_takes(const std::vector<Take>& takes, const CalibrateSettings& settings,
                                      const CalibrateControl& control, Survey& survey);

}  // namespace undistort
