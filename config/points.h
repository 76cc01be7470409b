#pragma once

#include <iosfwd>
#include <span>

#include "warp/thread_pool.h"
#include "warp/view/view.h"

namespace undistort {

// Moves each point from the eye's output to its source; reversed(eye) goes the other way. Points may lie outside
// their frames. Those with no answer become NaN.
void map_points(const Eye& eye, std::span<Vec2> points, ThreadPool& pool);

// The same for lines of "x y". Blank lines, comments and an "x y" header pass through, so that line numbers match.
// Throws UsageError for any other line, after writing those before it.
void map_point_lines(const Eye& eye, std::istream& input, std::ostream& output, ThreadPool& pool);

}  // namespace undistort
