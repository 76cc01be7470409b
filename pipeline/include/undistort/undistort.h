#pragma once

// undistort::core: calibration in, frames and points corrected.

#include "config/log_handler.h"
#include "pipeline/frame_stream.h"
#include "pipeline/undistorter.h"
