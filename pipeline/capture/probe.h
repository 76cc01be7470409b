#pragma once

#include "pipeline/ffmpeg/handles.h"
#include "pipeline/orientation.h"

// What an input is, and what its container says of its video. Failures throw Error, which speaks of `name`.

namespace undistort {

using ContainerPtr = std::unique_ptr<AVFormatContext, Release<avformat_close_input>>;

// Refuses what is not media, and playlists.
const AVInputFormat& probe_format(AVIOContext& bytes, const std::filesystem::path& name);
void refuse_playlist(const AVInputFormat& format, const std::filesystem::path& name);
// For avformat_open_input. It reads these bytes, and never opens anything else.
AVFormatContext* new_confined_container(AVIOContext& bytes, Dictionary& options);

// Reads ahead until the streams are known. The film is the default or largest video stream that is not a cover.
AVStream& find_film(AVFormatContext& container, const std::filesystem::path& name);
// Whether the input is just one picture after another, with no times.
bool is_bare(const AVFormatContext& container);

AVRational nominal_rate(AVFormatContext& container, AVStream& video);
Orientation display_orientation(const AVStream& video);
// Gives a decoded frame the field order and the cropping that only the container knows.
void complete_from_stream(AVFrame& frame, const AVStream& video, const std::filesystem::path& name);

}  // namespace undistort
