#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "warp/size.h"

namespace undistort {

// The clockwise turns that a still's EXIF orientation asks for.
int still_quarter_turns(std::string_view file);

// Whether a TIFF file holds a second picture that is no mere thumbnail.
bool has_several_pages(std::string_view file);

// What a TIFF file's samples are, such as "signed 16-bit", or "" if they are unsigned integers of up to 16 bits.
std::string unusual_tiff_samples(std::string_view file);

// What a corrected still inherits, and how its geometry changed.
struct StillHeritage {
  std::string_view source_file;  // Empty for a frame of a video.
  std::string_view icc_profile;
  int quarter_turns = 0;  // Written if the source file has no orientation of its own.
  bool keep_orientation = true;
  Size source_size;
  Size output_size;
  std::optional<double> focal_ratio;  // See Correction.
};

// Returns the encoded still with the EXIF, XMP, IPTC, comments and colour profile that it inherits. Focal lengths are
// corrected, and what described the old geometry is removed. Throws UsageError if the type of file cannot hold them.
std::string with_metadata(std::string encoded, const StillHeritage& heritage, const std::filesystem::path& name);

}  // namespace undistort
