#pragma once

#include "config/calibration.h"
#include "config/document/field.h"

// Distortion in files that no one specifies: which numbers are the coefficients, and which model they belong to.

namespace undistort {

// The usual names of a list of coefficients, the surest first.
inline constexpr std::string_view distortion_keys =
    "distortioncoefficients distortioncoeffs distcoeffs d dist distortion distcoeff distcoefs distcoef "
    "distcoefficients "
    "distortioncoefficient distortioncoeff distortioncoefs distortioncoef distortionparameters distortionparams "
    "distortionvector distortionmatrix distortions cameradistortion distmatrix coeffs dc kc coefficients camdist "
    "distparams disto dfe";

// The holder's list of coefficients, under a usual name or as the only one of its kind; or null.
const Field* find_distortion(const Field& holder);
// Whether the holder says anything about distortion, even that there is none.
bool has_distortion(const Field& holder);

// Gives a camera that has its matrix its lens. `matrix` is where that was read, and may hold labels and coefficients.
// Where the model is in doubt, it is left open with a question.
void read_opencv_lens(const Field& holder, const Field* matrix, CameraRecord& camera);

}  // namespace undistort
