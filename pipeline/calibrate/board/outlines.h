#pragma once

#include "pipeline/calibrate/opencv.h"

namespace undistort {

using Outline = std::vector<cv::Point>;

// Tells ink from paper by the darkest and the lightest level around each place, so that light may be uneven.
class InkTracer {
 public:
  explicit InkTracer(const cv::Mat& gray);

  // The outer edges of what is darker than `level`, where the ink is 0 and the paper 1. Each patch of ink is first
  // shrunk by `inset` pixels, which parts those that touch at a corner.
  std::vector<Outline> outlines(double level, int inset) const;

 private:
  cv::Mat smooth_;
  cv::Mat darkest_;
  cv::Mat lightest_;
};

}  // namespace undistort
