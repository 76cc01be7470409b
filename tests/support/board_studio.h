#pragma once

#include <filesystem>
#include <opencv2/core.hpp>

#include "warp/lens/camera.h"

namespace undistort::test {

// Lenses that are known exactly, for frames of any size.
Camera narrow_lens(Size size);
Camera wide_lens(Size size);      // 105 degrees across, with decentring.
Camera fisheye_lens(Size size);   // 150 degrees across.
Camera circular_lens(Size size);  // 190 degrees, in a circle that touches the top and the bottom.

// A board's ink with no margin, as tools other than ours draw it. `dictionary` is one of OpenCV's; -1 gives no markers.
cv::Mat board_ink(Size corners, int dictionary = -1, double marker_side = 0.75, bool begins_white = false);

// Kalibr's AprilGrid, whose tags' side is one square, in the middle of a sheet of whole squares.
cv::Mat aprilgrid_ink(Size tags, double gap = 0.3);
// Rows of circles one square apart, from the sheet's first inner corner to its last.
cv::Mat circles_ink(Size circles, bool is_asymmetric, double radius);
// The inner corners that a sheet of any of these would have as a chessboard.
Size corners_of_sheet(const cv::Mat& ink);

// Renders a board through a lens. Lengths are in squares, from the board's middle.
class BoardStudio {
 public:
  BoardStudio(Camera camera, Size corners, const cv::Mat& ink, int samples_across_pixel = 3);

  // With its middle at this pixel, spanning about this share of the frame's width, and turned by this vector.
  Pose pose_at(Vec2 pixel, double width_share, Vec3 turn) const;
  // Whether all its inner corners are in the picture, with this much of the board around them.
  bool shows(const Pose& pose, double margin = 1.1) const;
  // Poses that go round the picture's rim and through its middle. `reach` is the share of the frame that they use, and
  // `margin` is as for shows().
  std::vector<Pose> tour(int count, double margin = 1.1, double reach = 1, double tilt = 0.55) const;

  cv::Mat shoot(const Pose& camera_from_board) const;
  // Writes 00.pgm, 01.pgm and so on into a new folder.
  void photograph(const std::vector<Pose>& poses, const std::filesystem::path& folder) const;
  std::vector<Vec2> corners_seen(const std::vector<Pose>& poses) const;

 private:
  bool is_lit(Vec2 pixel) const;

  Camera camera_;
  Size corners_;
  cv::Mat paper_;
  double paper_pixels_per_square_;
  cv::Mat_<cv::Vec3f> rays_;
  cv::Mat room_;
};

void save_gray(const cv::Mat& gray, const std::filesystem::path& path);

// A grid over the whole frame, with its edges and corners.
std::vector<Vec2> whole_frame(Size size);

// The most pixels by which a camera misplaces what the true one sees at these points, once it is turned to fit. A
// calibration cannot tell which way the camera faced.
double worst_misplacement(const Camera& found, const Camera& truth, const std::vector<Vec2>& points);

}  // namespace undistort::test
