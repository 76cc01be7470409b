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

}  // namespace undistort
