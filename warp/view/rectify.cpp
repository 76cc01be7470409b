#include "warp/view/rectify.h"

#include "warp/error.h"

namespace undistort {

std::array<Stance, 2> rectify(const Camera& left, const Camera& right, const Pose& right_from_left) {
  // All in the left camera's frame.
  const Vec3 baseline = inverse(right_from_left).translation;
  if (!(norm(baseline) > 1e-12)) throw UsageError("the two cameras stand at the same place, and so are no stereo pair");
  const bool is_stacked = is_vertical(baseline);
  const double length = std::copysign(norm(baseline), is_stacked ? baseline.y : baseline.x);
  const Vec3 along = baseline * (1 / length);
  const Vec3 mean_axis = Vec3{0, 0, 1} + right_from_left.rotation.z;
  const Vec3 square_axis = mean_axis - along * dot(mean_axis, along);
  if (!(norm(square_axis) > 0.1)) {
    throw UsageError("the two cameras face away from each other or along their baseline, and cannot be rectified");
  }
  const Vec3 forward = normalized(square_axis);
  const Mat3 left_from_view = transposed(is_stacked ? Mat3{cross(along, forward), along, forward}
                                                    : Mat3{along, cross(forward, along), forward});
  const Vec3 translation = is_stacked ? Vec3{0, -length, 0} : Vec3{-length, 0, 0};
  return {{{left, left_from_view, {}}, {right, right_from_left.rotation * left_from_view, translation}}};
}

}  // namespace undistort
