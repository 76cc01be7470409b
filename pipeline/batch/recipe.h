#pragma once

#include <string>
#include <string_view>

#include "pipeline/run_settings.h"

namespace undistort {

// MD5, in hexadecimal.
std::string digest(std::string_view bytes);

// Digests of what decides an output. Settings at their defaults are left out, so that a release with a new option finds
// earlier outputs finished.
// The geometry, with the content of the files that it names.
std::string geometry_recipe(const GeometrySettings& settings);
// The filter and the codecs, but not where they run. The content counts only through its filter.
std::string coding_recipe(const RunSettings& settings);

}  // namespace undistort
