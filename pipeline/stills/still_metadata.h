#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "pipeline/orientation.h"
#include "pipeline/stills/still_survey.h"
#include "warp/size.h"

namespace undistort {

// What a still's EXIF tag, or a HEIF file's index, asks for.
Orientation still_orientation(std::string_view file);
// The value of that tag, from 1 to 8.
int exif_orientation(Orientation orientation);

// Whether a still has EXIF, XMP or IPTC tags or a comment, beyond its orientation and what every file of its type has.
bool holds_tags(std::string_view file);
// Whether a frame is marked as HDR or wide in gamut, so that it would look wrong as sRGB.
bool has_unusual_colours(const AVFrame& frame);

// What a corrected still inherits, and how its geometry changed.
struct StillHeritage {
  std::string_view source_file;  // Empty for a frame of a video.
  std::string_view icc_profile;
  Orientation orientation;  // Written for a frame of a video or a HEIF file.
  bool keep_orientation = true;
  Size source_size;
  Size output_size;
  std::optional<double> focal_ratio;  // See Correction.
};

// What a corrected still does not inherit.
struct TagLosses {
  Contents untrue;    // It described the old geometry.
  Contents not_kept;  // The output has no place for it, or it could not be read.
};

// The inherited tags, for a writer that stores them itself. Either may be empty.
struct TagBlocks {
  std::string exif;
  std::string xmp;
};
TagBlocks inherited_tag_blocks(const StillHeritage& heritage, const std::filesystem::path& name, TagLosses& losses);

// Returns the encoded still with the EXIF, XMP, IPTC, comments and colour profile that it inherits. Focal lengths are
// corrected, and what described the old geometry is removed. Throws UsageError if the type of file cannot hold them.
std::string with_metadata(std::string encoded, const StillHeritage& heritage, const std::filesystem::path& name,
                          TagLosses& losses);

}  // namespace undistort
