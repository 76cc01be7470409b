#pragma once

#include <cstdint>

namespace undistort {

// How frames in host memory reach a GPU's kernel: as a copy in its own memory, or where they lie. `automatic` maps them
// on an integrated GPU, and if they are small.
enum class Transfer : std::uint8_t { automatic, copy, mapped };

}  // namespace undistort
