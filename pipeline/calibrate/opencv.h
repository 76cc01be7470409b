#pragma once

// OpenCV from 4.6 to 5, and its types from ours.

#include <opencv2/calib3d.hpp>
#include <opencv2/imgproc.hpp>

#define UNDISTORT_HAS_ARUCO_DETECTOR (CV_VERSION_MAJOR > 4 || CV_VERSION_MINOR > 6)
#if UNDISTORT_HAS_ARUCO_DETECTOR
#include <opencv2/objdetect.hpp>
#else
#include <opencv2/aruco/charuco.hpp>
#endif

#include "warp/image.h"
#include "warp/lens/camera.h"

namespace undistort {

#if CV_VERSION_MAJOR > 4
namespace fisheye_flags = cv;
#else
namespace fisheye_flags = cv::fisheye;
#endif

struct Markers {
  std::vector<int> ids;
  std::vector<std::vector<cv::Point2f>> corners;  // Of each, clockwise from its top left.
};

inline Markers detect_markers(const cv::Mat& gray, int dictionary) {
  Markers found;
#if UNDISTORT_HAS_ARUCO_DETECTOR
  cv::aruco::DetectorParameters parameters;
  // Otherwise a marker is lost to the outline of the white square around it.
  parameters.minMarkerDistanceRate = 0.05;
  cv::aruco::ArucoDetector(cv::aruco::getPredefinedDictionary(dictionary), parameters)
      .detectMarkers(gray, found.corners, found.ids);
#else
  cv::aruco::detectMarkers(gray, cv::aruco::getPredefinedDictionary(dictionary), found.corners, found.ids);
#endif
  return found;
}

// A pixel for each bit, and one of border.
inline cv::Mat marker_image(int dictionary, int id) {
  const auto markers = cv::aruco::getPredefinedDictionary(dictionary);
  cv::Mat image;
#if UNDISTORT_HAS_ARUCO_DETECTOR
  markers.generateImageMarker(id, markers.markerSize + 2, image);
#else
  markers->drawMarker(id, markers->markerSize + 2, image);
#endif
  return image;
}

inline Size size_of(const cv::Mat& picture) { return {picture.cols, picture.rows}; }
inline cv::Size to_cv(Size size) { return {size.width, size.height}; }
inline Vec2 from_cv(cv::Point2f p) { return {p.x, p.y}; }
inline cv::Matx33d to_cv(const Mat3& m) { return {m.x.x, m.x.y, m.x.z, m.y.x, m.y.y, m.y.z, m.z.x, m.z.y, m.z.z}; }
inline cv::Matx33d to_cv(const Affine2& k) { return to_cv(full_matrix(k)); }
inline Pose pose_from(const cv::Vec3d& rotation, const cv::Vec3d& translation) {
  return {rotation_about({rotation[0], rotation[1], rotation[2]}), {translation[0], translation[1], translation[2]}};
}

// Of 8-bit gray or RGB.
inline ConstFrameView view_of(const cv::Mat& picture) {
  return image_view(picture.data, size_of(picture), picture.channels() == 1 ? "gray" : "rgb24",
                    static_cast<std::ptrdiff_t>(picture.step[0]));
}

}  // namespace undistort
