#pragma once

#include <span>
#include <vector>

#include "warp/view/view.h"
#include "warp/view/view_options.h"

namespace undistort {

// A real camera and the way that its view faces before the options turn it.
struct Stance {
  Camera source;
  Mat3 source_from_view;
  Vec3 translation;
};

// The turn that --rotate gives a view.
Mat3 old_from_new(Direction direction);

// Views of one camera or a rectified pair, which share one output camera. Throws UsageError if there is no such view.
std::vector<Eye> fit_view(std::span<const Stance> stances, const ViewOptions& options);

// A view that a file defines, with the options' size, field of view and direction.
View adjust_view(View view, const ViewOptions& options);

}  // namespace undistort
