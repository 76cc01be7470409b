#pragma once

#include <span>

#include "pipeline/ffmpeg/handles.h"

namespace undistort {

// JPEG stills go through libjpeg-turbo: FFmpeg's encoder has no gray, and none of the quality scale that people know.
std::span<const AVPixelFormat> jpeg_pixel_formats();

// The frame is full-range BT.601 from FrameRing::allocate; its padding is written to. Quality runs from 1 to 100.
std::string encode_jpeg(AVFrame& frame, int quality, const std::filesystem::path& name);

}  // namespace undistort
