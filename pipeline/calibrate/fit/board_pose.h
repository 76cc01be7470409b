#pragma once

#include "pipeline/calibrate/board/sighting.h"
#include "warp/lens/camera.h"

namespace undistort {

// camera_from_board, in squares, through any lens. Nothing if the lens has no ray for some corner.
std::optional<Pose> locate_board(const Camera& camera, const Sighting& view);

// For each corner, from where it was seen to where the camera puts it; not finite if nowhere.
std::vector<Vec2> corner_misses(const Camera& camera, const Sighting& view, const std::optional<Pose>& pose);
// Their lengths in pixels; unbounded if nowhere.
std::vector<double> corner_errors(const Camera& camera, const Sighting& view, const std::optional<Pose>& pose);
// The same with the board where it fits best.
std::vector<double> corner_errors(const Camera& camera, const Sighting& view);
std::vector<double> corner_errors(const Camera& camera, const Sightings& views);

// Slant and lens make one side of a circle larger than the other, so its image's centroid is not where its centre is.
// This moves the pixels of circles by what the camera makes of that. Other views stay as they are.
Sightings with_true_centers(Sightings views, const Camera& camera);

inline double angle_off_axis(const Camera& camera, cv::Point2f pixel) {
  return angle_between(camera.unproject(from_cv(pixel)), {0, 0, 1});
}

inline Vec3 corner_in_camera(const Pose& pose, cv::Point3f on_board) {
  return pose.rotation * Vec3{on_board.x, on_board.y, on_board.z} + pose.translation;
}

}  // namespace undistort
