#pragma once

#include "pipeline/ffmpeg/byte_stream.h"

namespace undistort {

// Of Matroska files that are joined with `cat`, FFmpeg reads two, and skips each further Segment as an unknown element.
// This hides the later Segments' headers from it, so that their clusters read as the first one's. Call it once the
// container is open. It does nothing for other formats, or before the first Segment's end.
void read_through_matroska_joins(const AVFormatContext& container, ByteStream& bytes);

}  // namespace undistort
