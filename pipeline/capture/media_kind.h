#pragma once

#include <cstdint>
#include <filesystem>

namespace undistort {

// Stills that may be coded by nvJPEG, or with a quality, are kinds of their own. HEIC and AVIF count as `webp`.
enum class MediaKind : std::uint8_t { other, video, jpeg, webp, still };

// By the extension alone.
MediaKind media_kind_of_name(const std::filesystem::path& name);
// Looks into a regular file whose extension leaves it open. Throws Error if that fails, or for a photograph of a type
// that cannot be read, such as a raw file.
MediaKind media_kind_of_file(const std::filesystem::path& path);

}  // namespace undistort
