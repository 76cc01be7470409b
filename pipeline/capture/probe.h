#pragma once

#include "pipeline/ffmpeg/handles.h"
#include "pipeline/orientation.h"
#include "pipeline/run_settings.h"

// What an input is, and what its container says of its video. Failures throw Error, which speaks of `name`.

namespace undistort {

using ContainerPtr = std::unique_ptr<AVFormatContext, Release<avformat_close_input>>;

// Refuses what is not media, and playlists.
const AVInputFormat& probe_format(AVIOContext& bytes, const std::filesystem::path& name);
void refuse_playlist(const AVInputFormat& format, const std::filesystem::path& name);
// For avformat_open_input. It reads these bytes, and never opens anything else.
AVFormatContext* new_confined_container(AVIOContext& bytes, Dictionary& options);

// Reads ahead until the streams are known, and returns the video track that the settings choose, or else the main one.
// Tracks that state no colour matrix get that of the settings.
AVStream& find_film(AVFormatContext& container, const RunSettings& settings, const std::filesystem::path& name);
// The video streams that are not covers, in the order in which --track counts them.
std::vector<AVStream*> video_tracks(const AVFormatContext& container);
// Whether the input is just one picture after another, with no times.
bool is_bare(const AVFormatContext& container);

AVRational nominal_rate(AVFormatContext& container, AVStream& video);
Orientation display_orientation(const AVStream& video);
// Gives a decoded frame the field order, colour matrix and cropping that only the container knows.
void complete_from_stream(AVFrame& frame, const AVStream& video, const std::filesystem::path& name);

}  // namespace undistort
