#pragma once

#include "pipeline/ffmpeg/handles.h"

namespace undistort {

// AVCHD cameras write their date, timecode and model into an H.264 SEI message called MDPM, where other formats have
// the container's tags. This gives the container and its video stream such tags from a key frame, if they lack them.
// `origin` is the first frame's time, in microseconds. Returns whether the message holds more: exposure, focus or GPS.
bool adopt_avchd_tags(const AVPacket& key_frame, std::int64_t origin, AVRational rate, AVFormatContext& container);

}  // namespace undistort
