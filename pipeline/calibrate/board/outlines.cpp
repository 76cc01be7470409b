#include "pipeline/calibrate/board/outlines.h"

namespace undistort {

InkTracer::InkTracer(const cv::Mat& gray) {
  cv::GaussianBlur(gray, smooth_, {3, 3}, 0.7);
  // It need only span a blurred edge. A larger patch of ink comes out hollow, with the same outline.
  const int side = std::max(11, std::max(gray.cols, gray.rows) / 60) | 1;
  const cv::Mat window = cv::Mat::ones(side, side, CV_8U);
  cv::erode(smooth_, darkest_, window);
  cv::dilate(smooth_, lightest_, window);
}

std::vector<Outline> InkTracer::outlines(double level, int inset) const {
  constexpr int least_contrast = 14;
  constexpr double least_area = 10;
  cv::Mat limit;
  cv::addWeighted(darkest_, 1 - level, lightest_, level, 0, limit);
  cv::Mat ink = (smooth_ < limit) & (lightest_ - darkest_ >= least_contrast);
  // Also takes away the specks of noise, which are slow to trace.
  cv::erode(ink, ink, cv::Mat(), {-1, -1}, std::max(inset, 1));
  if (inset == 0) cv::dilate(ink, ink, cv::Mat());
  std::vector<Outline> found;
  cv::findContours(ink, found, cv::RETR_LIST, cv::CHAIN_APPROX_SIMPLE);
  // Holes are traced the other way round.
  std::erase_if(found, [](const Outline& outline) { return -cv::contourArea(outline, true) < least_area; });
  return found;
}

}  // namespace undistort
