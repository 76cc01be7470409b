#pragma once

#include <filesystem>

#include "pipeline/calibrate/opencv.h"
#include "pipeline/display/window.h"

namespace undistort {

// Shows whoever holds the board where it has been. One thread makes, uses and destroys it.
class Viewfinder {
 public:
  struct Overlay {
    std::vector<cv::Point2f> seen;
    std::string advice;
  };

  // Throws UsageError if there is no display.
  explicit Viewfinder(const std::filesystem::path& source)
      : window_("undistort " + source.string() + "  |  q finish") {}

  // False once the user has closed it.
  bool show(const cv::Mat& gray, const Overlay& overlay);

 private:
  DesktopWindow window_;
};

}  // namespace undistort
