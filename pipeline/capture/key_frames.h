#pragma once

#include "pipeline/ffmpeg/handles.h"

namespace undistort {

// Whether decoding that begins at this packet gives its picture and all later ones whole. Containers also mark the
// start of a gradual refresh as a key frame.
bool is_whole_key_frame(const AVPacket& packet, const AVCodecParameters& parameters);

}  // namespace undistort
