#pragma once

// Valid pictures of which FFmpeg would give a wrong or partial account, without an error.

#include <filesystem>
#include <string_view>

#include "pipeline/ffmpeg/handles.h"

namespace undistort {

// Throws Error, with the reason, for such a file.
void refuse_misread_still(const std::filesystem::path& path, AVCodecID codec, std::string_view file);

}  // namespace undistort
