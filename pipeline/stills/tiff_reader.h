#pragma once

// FFmpeg's own decoder leaves tiled and JPEG-coded files black, and reports no error.

#include "pipeline/stills/still_codec.h"

namespace undistort {

// Fills in the frame, the complaint and `lossless` of a still that has its content. Throws Error for a valid file that
// no frame could hold.
void read_tiff(const std::filesystem::path& path, const FrameRing& ring, Levels levels, DecodedStill& still);

}  // namespace undistort
