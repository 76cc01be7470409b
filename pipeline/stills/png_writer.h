#pragma once

#include <string>
#include <string_view>

#include "pipeline/ffmpeg/handles.h"

namespace undistort {

// The frame as a PNG file, compressed by ISA-L, which takes a fraction of the time of FFmpeg's zlib.
// `first_row` is the file that FFmpeg makes of the frame's first row, and gives all but the height and the pixels.
std::string encode_png(const AVFrame& frame, std::string_view first_row);

}  // namespace undistort
