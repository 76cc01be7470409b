#pragma once

#include "pipeline/calibrate/board/sighting.h"

namespace undistort {

// A corner to within a few pixels.
struct RoughCorner {
  cv::Point place;  // On the board.
  cv::Point2f pixel;
  cv::Point2f across;  // The sides of a square there.
  cv::Point2f down;
  double clearance = 0;  // The share of a square, each way from the corner, that holds only its two edges.
};

// Finds each to a fraction of a pixel, and leaves out those that are hidden or are no crossing.
Sighting refine_corners(const cv::Mat& gray, const std::vector<RoughCorner>& corners);

// A picture made smaller for a detector.
struct Reduced {
  Reduced(const cv::Mat& picture, int longest_side);
  cv::Point2f enlarged(cv::Point2f p) const { return {(p.x + 0.5F) * scale.x - 0.5F, (p.y + 0.5F) * scale.y - 0.5F}; }

  cv::Mat whole;
  cv::Mat gray;
  cv::Point2f scale;
};

}  // namespace undistort
