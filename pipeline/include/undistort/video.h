#pragma once

// undistort::video: whole files, their frames one by one, and live runs.

#include "pipeline/frame_reader.h"
#include "pipeline/live/undistort_live.h"
#include "pipeline/undistort_file.h"
#include "undistort/undistort.h"
