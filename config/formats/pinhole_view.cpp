#include "config/formats/pinhole_view.h"

#include "config/rig.h"
#include "warp/error.h"
#include "warp/view/camera_mapping.h"

namespace undistort {
namespace {

constexpr Vec2 half_pixel{0.5, 0.5};

}  // namespace

struct PinholeView::Fit : Setup {};

PinholeView::PinholeView(const Calibration& camera, const GeometrySettings& settings, Size frame)
    : PinholeView(Fit{Rig(camera, settings).setup({frame})}) {}

PinholeView::PinholeView(const Fit& fit)
    : back_(reversed(fit.eyes[0])), frame_from_calibrated_(fit.placement.upright_from_calibrated) {
  if (!back_.source.lens().is_pinhole() || back_.source.matrix().linear.x.y != 0) {
    throw UsageError("a data set needs a view that is a pinhole without skew");
  }
}

Vec2 PinholeView::principal_point() const { return back_.source.principal_point() + half_pixel; }

Vec2 PinholeView::moved(Vec2 point) const {
  return back_.source_from_output(frame_from_calibrated_ * (point - half_pixel)) + half_pixel;
}

}  // namespace undistort
