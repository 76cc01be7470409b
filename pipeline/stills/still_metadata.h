#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "pipeline/orientation.h"
#include "warp/size.h"

namespace undistort {

// What a still's EXIF tag asks for.
Orientation still_orientation(std::string_view file);

// What a corrected still inherits, and how its geometry changed.
struct StillHeritage {
  std::string_view source_file;  // Empty for a frame of a video.
  std::string_view icc_profile;
  Orientation orientation;  // Written for a frame of a video.
  bool keep_orientation = true;
  Size source_size;
  Size output_size;
  std::optional<double> focal_ratio;  // See Correction.
};

// Returns the encoded still with the EXIF, XMP, IPTC, comments and colour profile that it inherits. Focal lengths are
// corrected, and what described the old geometry is removed. Throws UsageError if the type of file cannot hold them.
std::string with_metadata(std::string encoded, const StillHeritage& heritage, const std::filesystem::path& name);

}  // namespace undistort
