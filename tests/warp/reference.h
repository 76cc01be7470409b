#pragma once

// A plain float64 warp that shares no code with the product.

#include <optional>
#include <ostream>

#include "warp/image.h"
#include "warp/mapping.h"
#include "warp/sampling.h"

namespace undistort::test {

// One component of the source, filtered at the place that a point of the output picture comes from. `spacing` is how
// far apart the output's samples are. For interlaced frames it reads one field.
double reference_sample(const Mapping& mapping, const ConstFrameView& source, int component, Vec2 output_point,
                        Vec2 spacing, const Sampling& sampling, int field = 0);

// Where a sample lies in its picture.
Vec2 place_of(const FrameFormat& format, int component, int x, int y);

// In 8-bit code values, whatever the depth.
struct Difference {
  double largest = 0;
  double mean = 0;
  int picture_samples = 0;
  int fill_samples = 0;
};
std::ostream& operator<<(std::ostream& out, const Difference& difference);

// The two frames have one layout. Samples too near the edge of the picture, or a tie of nearest, may go either way.
Difference difference_from_reference(const Mapping& mapping, const ConstFrameView& source, const ConstFrameView& output,
                                     const Sampling& sampling);

}  // namespace undistort::test
