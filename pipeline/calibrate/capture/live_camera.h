#pragma once

#include "pipeline/calibrate/capture/survey.h"
#include "pipeline/live/address.h"

namespace undistort {

// Gives the survey the sharpest of the latest frames whenever it is free, until it has all that a calibration needs,
// the duration is over, the source ends or it is stopped.
void survey_live_camera(const Address& address, const CalibrateSettings& settings, const CalibrateControl& control,
                        Survey& survey);

}  // namespace undistort
