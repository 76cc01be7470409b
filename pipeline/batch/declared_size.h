#pragma once

#include <filesystem>

#include "pipeline/capture/media_kind.h"

namespace undistort {

// The pixels of a still, or of a frame of each of a video's tracks, found without taking the memory for them. 0 if the
// file does not say. A bad file may crash the caller, as it would crash a decoder.
double declared_pixels(const std::filesystem::path& path, MediaKind kind);

}  // namespace undistort
