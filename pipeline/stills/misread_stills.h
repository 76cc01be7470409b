#pragma once

// Valid pictures of which FFmpeg would give a wrong or partial account, without an error.

#include <filesystem>
#include <string_view>

#include "pipeline/ffmpeg/handles.h"
#include "pipeline/run_settings.h"

namespace undistort {

// Throws Error, with the reason, for such a file.
void refuse_misread_still(const std::filesystem::path& path, AVCodecID codec, std::string_view file);

// FFmpeg takes an AVIF picture for a video of one frame. Throws Error if the file has more than that, unless it is
// dropped.
void refuse_rich_avif(const std::filesystem::path& path, const EncodeSettings& settings);

}  // namespace undistort
