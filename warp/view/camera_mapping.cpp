#include "warp/view/camera_mapping.h"

#include <algorithm>
#include <utility>

namespace undistort {

CameraMapping::CameraMapping(Eye eye) : eye_(std::move(eye)) {
  const Camera& source = eye_.source;
  const Camera& output = eye_.view.camera;
  const bool same_lens = source.spec() == output.spec() || (source.lens().is_pinhole() && output.lens().is_pinhole());
  is_identity_ = same_lens && source.matrix() == output.matrix() && eye_.view.source_from_view == Mat3{};
  for (const Annulus angles : source.lens().bridged_rings()) rings_.push_back({eye_.view.source_from_view.z, angles});
  for (const Annulus angles : output.lens().bridged_rings()) rings_.push_back({{0, 0, 1}, angles});
}

void CameraMapping::source_from_output(std::span<const Vec2> output, std::span<Vec2> source) const {
  std::copy(output.begin(), output.end(), source.begin());
  // Rounding on the way through the ray would push edge pixels out of the frame.
  if (!is_identity_) eye_.move_to_source(source);
}

double CameraMapping::depth_gain(Vec2 output) const {
  const Vec3 ray = eye_.view.camera.unproject(output);
  const double along_source = dot(eye_.view.source_from_view.z, ray);
  return along_source > 0 ? ray.z / along_source : 0;
}

bool CameraMapping::is_smooth_within(Vec2 low, Vec2 high) const {
  if (rings_.empty()) return true;
  const Camera& output = eye_.view.camera;
  const Vec3 middle = output.unproject((low + high) * 0.5);
  double spread = 0;
  for (const Vec2 corner : {low, high, Vec2{low.x, high.y}, Vec2{high.x, low.y}}) {
    spread = std::max(spread, angle_between(middle, output.unproject(corner)));
  }
  return std::none_of(rings_.begin(), rings_.end(), [&](const Ring& ring) {
    const double angle = angle_between(middle, ring.axis);
    // A ring as wide as the rectangle cannot hide between its samples.
    const bool is_narrow = ring.angles.high - ring.angles.low < 2 * spread;
    return is_narrow && angle + spread > ring.angles.low && angle - spread < ring.angles.high;
  });
}

}  // namespace undistort
