#pragma once

#include "pipeline/calibrate/board/sighting.h"

namespace undistort {

// A corner to within a few pixels.
struct RoughCorner {
  cv::Point2f place;  // On the board.
  cv::Point2f pixel;
  cv::Point2f across;  // The sides of a square there.
  cv::Point2f down;
  double clearance = 0;  // The share of a square, each way from the corner, that holds only its two edges.
  std::optional<bool> is_top_left_dark{};  // Where known, it keeps the corner from being taken for the next one.
};

cv::Point2f transformed(const cv::Matx33d& homography, cv::Point2d p);

// The corner at a place on the board, which a homography takes to the picture.
RoughCorner rough_corner(const cv::Matx33d& picture_from_board, cv::Point2f place, double clearance);
// The same from known places around it; nothing if they fit no homography.
std::optional<RoughCorner> predict_corner(cv::Point2f place, const std::vector<cv::Point2f>& places,
                                          const std::vector<cv::Point2f>& pixels, double clearance);

// Finds each to a fraction of a pixel, and leaves out those that are hidden or are no crossing.
Sighting refine_corners(const cv::Mat& gray, const std::vector<RoughCorner>& corners);

// Markers are lost at the frame's edge and where a lens squeezes them, which is where corners tell most. This adds
// those of `all` that the corners found within `range` squares lead to. Where `all` are in the picture is not read.
void add_outer_corners(const cv::Mat& gray, const std::vector<RoughCorner>& all, double range, Sighting& found);

// In pixels: the edge's height over its steepest slope, within `reach` pixels along the unit vector `over`.
double edge_width(const cv::Mat& gray, cv::Point2f on_edge, cv::Point2f over, int reach);

// A picture made smaller for a detector.
struct Reduced {
  Reduced(const cv::Mat& picture, int longest_side);
  cv::Point2f enlarged(cv::Point2f p) const { return {(p.x + 0.5F) * scale.x - 0.5F, (p.y + 0.5F) * scale.y - 0.5F}; }

  cv::Mat whole;
  cv::Mat gray;
  cv::Point2f scale;
};

}  // namespace undistort
