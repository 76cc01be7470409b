#pragma once

#include "pipeline/encode/carried_streams.h"

namespace undistort {

// Gives an output whose streams are in place the input's tags, timecode, chapters, rotation and side data, and sets the
// muxer's options that they need. Throws UsageError if it cannot hold the chapters or the rotation.
void carry_metadata(const SinkSetup& setup, const Container& container, const CarriedStreams& streams,
                    AVFormatContext& muxer, Dictionary& options);

// The same for another video track that is recoded: what describes its own pictures.
void carry_track_metadata(const SinkSetup& track, const Container& container, AVStream& video);

}  // namespace undistort
