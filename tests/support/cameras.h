#pragma once

#include <gmock/gmock.h>

#include <ostream>

#include "tests/support/lenses.h"
#include "warp/error.h"
#include "warp/view/view.h"

namespace undistort {

inline void PrintTo(Vec2 p, std::ostream* out) {
  *out << "(" << testing::PrintToString(p.x) << ", " << testing::PrintToString(p.y) << ")";
}
inline void PrintTo(Size size, std::ostream* out) { *out << to_string(size); }

namespace test {

inline testing::Matcher<Vec2> is_near(Vec2 expected, double tolerance) {
  return testing::AllOf(testing::Field(&Vec2::x, testing::DoubleNear(expected.x, tolerance)),
                        testing::Field(&Vec2::y, testing::DoubleNear(expected.y, tolerance)));
}

// The message with which the action is refused.
template <class Action>
std::string refusal(const Action& action) {
  try {
    action();
  } catch (const UsageError& error) {
    return error.what();
  }
  return "(not refused)";
}

inline Camera vga_camera(const LensSpec& lens) { return {lens, camera_matrix(400, 410, 325, 236), {640, 480}}; }

}  // namespace test
}  // namespace undistort
