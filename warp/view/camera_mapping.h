#pragma once

#include "warp/mapping.h"
#include "warp/view/view.h"

namespace undistort {

// Draws one camera's picture from another's at the same place.
class CameraMapping final : public Mapping {
 public:
  explicit CameraMapping(Eye eye);

  Size source_size() const override { return eye_.source.size(); }
  Size output_size() const override { return eye_.view.camera.size(); }
  void source_from_output(std::span<const Vec2> output, std::span<Vec2> source) const override;
  bool is_smooth_within(Vec2 low, Vec2 high) const override;
  bool turns_axis() const override { return undistort::turns_axis(eye_.view.source_from_view); }
  double depth_gain(Vec2 output) const override;

 private:
  // A bridged ring of either lens, around an axis in the view's frame.
  struct Ring {
    Vec3 axis;
    Annulus angles;
  };

  Eye eye_;
  bool is_identity_;
  std::vector<Ring> rings_;
};

// Swaps the two cameras, which puts the distortion back.
inline Eye reversed(const Eye& eye) { return {eye.view.camera, {eye.source, inverse(eye.view.source_from_view)}}; }

}  // namespace undistort
