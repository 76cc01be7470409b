#include "warp/view/coverage.h"

#include "warp/lens/solve.h"

namespace undistort {
namespace {

Vec3 ray_off_axis(double azimuth, double angle) {
  return {std::sin(angle) * std::cos(azimuth), std::sin(angle) * std::sin(azimuth), std::cos(angle)};
}

double domain_angle_towards(const Lens& lens, double azimuth) {
  const auto is_valid = [&](double angle) { return is_finite(lens.project(ray_off_axis(azimuth, angle))); };
  return last_where(0, std::numbers::pi, is_valid, 30);
}

double picture_angle_towards(const Camera& camera, Vec2 direction) {
  const Vec2 on_plane = inverse(camera.matrix().linear) * direction;
  const double azimuth = std::atan2(on_plane.y, on_plane.x);
  const auto is_seen = [&](double angle) {
    return is_inside(camera.project(ray_off_axis(azimuth, angle)), camera.size());
  };
  return last_where(0, std::numbers::pi, is_seen);
}

}  // namespace

std::vector<Vec2> border_pixels(Size size, int stride) {
  const double right = size.width - 1;
  const double bottom = size.height - 1;
  std::vector<Vec2> pixels{{right, bottom}};
  for (int x = 0; x < size.width; x += stride) pixels.insert(pixels.end(), {{1.0 * x, 0}, {1.0 * x, bottom}});
  for (int y = 0; y < size.height; y += stride) pixels.insert(pixels.end(), {{0, 1.0 * y}, {right, 1.0 * y}});
  return pixels;
}

std::vector<Vec3> picture_outline(const Camera& camera) {
  const Size size = camera.size();
  const std::vector<Vec2> border = border_pixels(size, 1 + (size.width + size.height) / 512);
  std::vector<Vec3> outline;
  for (const Vec2 pixel : border) {
    if (const Vec3 ray = camera.unproject(pixel); is_finite(ray)) outline.push_back(ray);
  }
  if (outline.size() == border.size()) return outline;

  constexpr int azimuths = 720;
  for (int i = 0; i < azimuths; ++i) {
    const double azimuth = radians(360.0 * i / azimuths);
    const Vec3 ray = ray_off_axis(azimuth, domain_angle_towards(camera.lens(), azimuth));
    if (is_inside(camera.project(ray), size)) outline.push_back(ray);
  }
  return outline;
}

FieldOfView field_of_view(const Camera& camera) {
  const Vec2 center = camera.principal_point();
  const Vec2 last = frame_center(camera.size()) * 2;
  const auto between = [&](Vec2 a, Vec2 b) {
    return degrees(picture_angle_towards(camera, a) + picture_angle_towards(camera, b));
  };
  return {between({-1, 0}, {1, 0}), between({0, -1}, {0, 1}), between(center * -1, last - center)};
}

double domain_angle(const Lens& lens) {
  double angle = std::numbers::pi;
  for (int azimuth = 0; azimuth < 360; azimuth += 5)
    angle = std::min(angle, domain_angle_towards(lens, radians(azimuth)));
  return angle;
}

Coverage coverage(const Eye& eye, int samples) {
  const Size source = eye.source.size();
  const Size output = eye.view.camera.size();
  const Mat3 view_from_source = inverse(eye.view.source_from_view);
  constexpr double rounding = -1e-6;
  int valid = 0, kept = 0, fill = 0;
  for (int j = 0; j < samples; ++j) {
    for (int i = 0; i < samples; ++i) {
      const auto sample_of = [&](Size size) {
        return Vec2{(i + 0.5) * (size.width - 1), (j + 0.5) * (size.height - 1)} * (1.0 / samples);
      };
      const Vec3 ray = eye.source.unproject(sample_of(source));
      valid += is_finite(ray);
      kept += is_inside(eye.view.camera.project(view_from_source * ray), output, rounding);
      fill += !is_inside(eye.source_from_output(sample_of(output)), source, rounding);
    }
  }
  const double total = samples * samples;
  return {valid / total, kept / total, fill / total};
}

}  // namespace undistort
