#include "pipeline/calibrate/fit/board_pose.h"

#include "pipeline/calibrate/statistics.h"

namespace undistort {

// OpenCV finds poses for a pinhole, so the rays are given to one that faces the board.
std::optional<Pose> locate_board(const Camera& camera, const Sighting& view) {
  std::vector<Vec3> rays;
  Vec3 sum;
  for (const cv::Point2f pixel : view.pixels)
    sum = sum + rays.emplace_back(normalized(camera.unproject(from_cv(pixel))));
  if (!is_finite(sum)) return std::nullopt;
  const Vec3 forward = normalized(sum);
  const Vec3 right = normalized(cross(std::abs(forward.y) < 0.9 ? Vec3{0, 1, 0} : Vec3{0, 0, 1}, forward));
  const Mat3 facing{right, cross(forward, right), forward};

  std::vector<cv::Point2d> points;
  for (const Vec3 ray : rays) {
    const Vec3 turned = facing * ray;
    if (!(turned.z > 0.05)) return std::nullopt;
    points.emplace_back(turned.x / turned.z, turned.y / turned.z);
  }
  cv::Vec3d rotation;
  cv::Vec3d translation;
  if (!cv::solvePnP(view.on_board, points, cv::Matx33d::eye(), cv::noArray(), rotation, translation))
    return std::nullopt;
  // Only now, since OpenCV's first guess is unsteady for points that are nearly in a plane.
  if (view.shape.terms != cv::Vec4d())
    cv::solvePnP(view.points(), points, cv::Matx33d::eye(), cv::noArray(), rotation, translation, true);
  return Pose{transposed(facing)} * pose_from(rotation, translation);
}

std::vector<Vec2> corner_misses(const Camera& camera, const Sighting& view, const std::optional<Pose>& pose) {
  std::vector<Vec2> misses(view.size(), {no_value, no_value});
  const std::vector<cv::Point3f> points = view.points();
  for (std::size_t i = 0; pose && i < view.size(); ++i) {
    misses[i] = camera.project(corner_in_camera(*pose, points[i])) - from_cv(view.pixels[i]);
  }
  return misses;
}

std::vector<double> corner_errors(const Camera& camera, const Sighting& view, const std::optional<Pose>& pose) {
  std::vector<double> errors;
  for (const Vec2 miss : corner_misses(camera, view, pose))
    errors.push_back(is_finite(miss) ? norm(miss) : unbounded_error);
  return errors;
}

std::vector<double> corner_errors(const Camera& camera, const Sighting& view) {
  return corner_errors(camera, view, locate_board(camera, view));
}

std::vector<double> corner_errors(const Camera& camera, const Sightings& views) {
  std::vector<double> errors;
  for (const Sighting& view : views) std::ranges::copy(corner_errors(camera, view), std::back_inserter(errors));
  return errors;
}

Sightings with_true_centers(Sightings views, const Camera& camera) {
  constexpr int sides = 16;
  // In squares. The true one is not known, but the shift is in proportion to a circle's area.
  constexpr double radius = 0.3;
  for (Sighting& view : views) {
    const std::optional<Pose> pose = view.circle_area > 0 ? locate_board(camera, view) : std::nullopt;
    if (!pose) continue;
    std::vector<cv::Point2d> shifts;
    std::vector<double> areas;
    for (const cv::Point3f point : view.points()) {
      const Vec3 center = corner_in_camera(*pose, point);
      std::vector<cv::Point2f> outline;
      for (int side = 0; side < sides; ++side) {
        const double angle = 2 * std::numbers::pi * side / sides;
        const Vec3 spoke = pose->rotation * Vec3{std::cos(angle), std::sin(angle), 0} * radius;
        const Vec2 offset = camera.project(center + spoke) - camera.project(center);
        outline.emplace_back(offset.x, offset.y);
      }
      // An outline that crosses a fold of the lens has no area.
      const cv::Moments moments = cv::moments(outline);
      shifts.push_back(moments.m00 > 0 ? cv::Point2d(moments.m10, moments.m01) / moments.m00 : cv::Point2d());
      if (moments.m00 > 0) areas.push_back(moments.m00);
    }
    if (areas.empty()) continue;
    const double scale = std::exchange(view.circle_area, 0) / cv::mean(areas)[0];
    for (std::size_t i = 0; i < view.size(); ++i) view.pixels[i] -= cv::Point2f(shifts[i] * scale);
  }
  return views;
}

}  // namespace undistort
