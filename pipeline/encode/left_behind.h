#pragma once

#include "pipeline/encode/sink.h"

namespace undistort {

// Names, in one line, what a video holds that FFmpeg gives us as no stream or tag, and so reaches no output: a second
// eye, a maker's own boxes, or data within the video stream. `encoder` is FFmpeg's name, or empty for stills.
void name_left_behind(const SinkSetup& setup, const std::string& encoder);

// Names the streams, chapters and tags that an output of pictures alone leaves out.
void report_all_but_pictures(const SinkSetup& setup);

}  // namespace undistort
