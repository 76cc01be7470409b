#include "warp/view/strip.h"

#include "warp/lens/solve.h"

namespace undistort {
namespace {

// On the view's image plane, where y grows downwards.
struct StripBand {
  double top = 0;
  double bottom = 0;
  double height() const { return bottom - top; }
};

// The highest band of rows that have picture at every longitude.
StripBand band_without_fill(const Eye& eye) {
  constexpr int longitudes = 720;
  constexpr int steps = 180;
  constexpr double margin = 2e-4;  // The picture's edge bulges less than this between two longitudes.
  const Lens& lens = eye.view.camera.lens();
  const auto has_picture = [&](double y) {
    for (int i = 0; i < longitudes; ++i) {
      const Vec3 ray = lens.unproject({radians(360.0 * i / longitudes - 180), y});
      if (!is_inside(eye.source.project(eye.view.source_from_view * ray), eye.source.size())) return false;
    }
    return true;
  };

  // A cylinder never reaches its pole, and is of little use past 60 degrees.
  const double limit = eye.view.camera.spec().model == "cylindrical" ? std::tan(radians(60)) : radians(90);
  const auto row = [&](int step) { return limit * (2.0 * std::clamp(step, 0, steps) / steps - 1); };
  int first = 0;
  int count = 0;
  for (int step = 0, run = 0; step <= steps; ++step) {
    run = has_picture(row(step)) ? run + 1 : 0;
    if (run <= count) continue;
    count = run;
    first = step + 1 - run;
  }
  if (count == 0) return {};
  return {last_where(row(first), row(first - 1), has_picture, 16) + margin,
          last_where(row(first + count - 1), row(first + count), has_picture, 16) - margin};
}

}  // namespace

std::optional<Camera> strip_camera(const Eye& eye, std::optional<Size> size) {
  const std::string& model = eye.view.camera.spec().model;
  if (model != "cylindrical" && model != "equirectangular") return std::nullopt;
  const StripBand band = band_without_fill(eye);
  if (band.height() < radians(5)) return std::nullopt;

  const Vec2 own_focal = eye.source.focal_length();
  const double pixel_shape = own_focal.y / own_focal.x;
  const auto whole_turn_focal = [](int width) { return std::max(width - 1, 1) / radians(360); };
  if (!size) {
    // Most video encoders take only even sides.
    const auto even = [](double side) { return 2 * static_cast<int>(std::clamp(side, 2.0, 1.0 * max_frame_side) / 2); };
    const int width = even(radians(360) * own_focal.x + 1);
    size = {width, even(band.height() * whole_turn_focal(width) * pixel_shape + 1)};
  }
  const Vec2 half = frame_center(*size);
  const double fy = std::max(whole_turn_focal(size->width) * pixel_shape, 2 * half.y / band.height());
  const double middle = std::min(std::max(0.0, band.top + half.y / fy), band.bottom - half.y / fy);
  return eye.view.camera.with_sensor(camera_matrix(fy / pixel_shape, fy, half.x, half.y - middle * fy), *size);
}

}  // namespace undistort
