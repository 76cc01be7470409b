#pragma once

#include "pipeline/calibrate/capture/survey.h"

namespace undistort {

// Where in a camera's picture the board has been.
class BoardCoverage {
 public:
  BoardCoverage(const Footage& footage, const Sightings& views);

  // Of a fisheye whose picture ends in a circle before the frame's corners.
  std::optional<double> image_circle() const { return image_circle_; }
  // The share of the way from the middle to each corner of the picture: top left, top right, bottom left, bottom right.
  const std::array<double, 4>& reach() const { return reach_; }
  // Those that it falls short of, in words: "the top left and bottom left corners". Empty if none.
  std::string corners_short_of(double share) const;

  // Lines with a character for each cell.
  std::string text() const;
  // RGB, with a dot for each corner of the board.
  cv::Mat picture() const;

 private:
  const Footage& footage_;
  std::vector<cv::Point2f> points_;
  std::optional<double> image_circle_;
  std::array<double, 4> reach_{};
};

}  // namespace undistort
