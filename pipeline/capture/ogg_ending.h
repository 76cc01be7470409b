#pragma once

#include "pipeline/ffmpeg/handles.h"

namespace undistort {

// Whether a seekable Ogg file stops anywhere but after a whole page that ends a stream. Ogg declares no length, so that
// is the only sign of a cut. It moves the reading position.
bool lacks_ogg_ending(AVIOContext& file);

}  // namespace undistort
