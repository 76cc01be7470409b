#pragma once

#include <exiv2/exiv2.hpp>

#include "pipeline/stills/still_metadata.h"

namespace undistort {

// The first value of an EXIF tag.
std::optional<double> exif_number(const Exiv2::ExifData& exif, const std::string& key);

// Corrects the tags that the warp makes untrue, or else removes them and adds their names to `removed`.
void correct_tags(Exiv2::ExifData& exif, Exiv2::XmpData& xmp, const StillHeritage& heritage, Contents& removed);

}  // namespace undistort
