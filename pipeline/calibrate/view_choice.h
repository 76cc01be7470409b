#pragma once

#include "pipeline/calibrate/board/sighting.h"

namespace undistort {

inline constexpr std::size_t fewest_views = 8;
inline constexpr std::size_t most_views = 40;

// Sharp views that differ from each other, those that add most first.
Sightings choose_views(const Sightings& all, Size size);

}  // namespace undistort
