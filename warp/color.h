#pragma once

#include <array>

#include "warp/image.h"
#include "warp/sampling.h"

namespace undistort {

// How one output component, before its layout's shift, follows from the source's components as they are stored.
struct ComponentRule {
  std::array<double, 4> weights{};
  double bias = 0;
  double low = 0;  // The values that it can hold.
  double high = 0;
  double black = 0;  // Transparent, for alpha.
};

// Converts depth, range, matrix and colour model. Primaries and transfer curves stay as they are.
ComponentRule component_rule(const FrameFormat& source, const FrameFormat& output, int component,
                             const Sampling& sampling);

}  // namespace undistort
