#pragma once

#include <optional>
#include <vector>

#include "config/calibration.h"
#include "config/geometry_settings.h"
#include "warp/view/view.h"

namespace undistort {

// What a data set's camera becomes. As in COLMAP and nerfstudio, the first pixel's centre is (0.5, 0.5).
class PinholeView {
 public:
  // For pictures of size `frame`. Throws UsageError if the view cannot be fitted, or is no plain pinhole.
  PinholeView(const Calibration& camera, const GeometrySettings& settings, Size frame);

  Size size() const { return back_.source.size(); }
  Vec2 focal_length() const { return back_.source.focal_length(); }
  Vec2 principal_point() const;
  // Where a point that the camera saw lies in the view, which may be outside its frame. NaN if it has no place.
  Vec2 moved(Vec2 point) const;

 private:
  struct Fit;
  explicit PinholeView(const Fit& fit);

  Eye back_;  // Its source is the pinhole, and its view the real camera.
  Affine2 frame_from_calibrated_;
};

// One for each of a data set's cameras; none for a camera that stays as it is.
using PinholeViews = std::vector<std::optional<PinholeView>>;

}  // namespace undistort
