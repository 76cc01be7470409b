#pragma once

#include "pipeline/ffmpeg/handles.h"
#include "warp/image.h"

namespace undistort {

// Whether any pixel of a pal8 frame is less than opaque.
bool uses_transparency(const AVFrame& frame);

// The first index of a pal8 frame's palette that is black, or 0 if none is.
std::uint8_t black_index(const AVFrame& frame);

// Fills a pal8 frame from 8-bit RGB, with or without alpha: exactly if there are at most 256 colours, and otherwise by
// median cut. Alpha becomes all or nothing.
void quantise(const ConstFrameView& from, AVFrame& to);

}  // namespace undistort
