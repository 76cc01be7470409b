#pragma once

#include "pipeline/calibrate/opencv.h"
#include "pipeline/ffmpeg/handles.h"

namespace undistort {

// A host frame's luma, or else its green, in 8 bits. Deeper samples are stretched to fill them, without the stuck
// pixels. It owns its pixels.
cv::Mat gray_of(const AVFrame& frame);

// Greater for a sharper picture of the same scene.
double sharpness_of(const cv::Mat& gray);

}  // namespace undistort
