#pragma once

// FFmpeg's own encoder has no floats.

#include <array>

#include "pipeline/ffmpeg/handles.h"

namespace undistort {

inline constexpr std::array float_tiff_formats = {AV_PIX_FMT_GRAYF32, AV_PIX_FMT_GBRPF32, AV_PIX_FMT_GBRAPF32};

// The file for a frame in one of those formats, compressed as FFmpeg's open `encoder` is set to. If `source_file` is a
// TIFF file, the result has its number of channels where the frame allows, and its kind of alpha.
std::string encode_float_tiff(const AVFrame& frame, AVCodecContext& encoder, std::string_view source_file,
                              const std::filesystem::path& name);

}  // namespace undistort
