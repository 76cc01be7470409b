#pragma once

// cv::Mat for undistort::core. It is all in this header, so that any version of OpenCV's core will do. Threads and
// lifetimes are as for the Undistorter.

#include <algorithm>
#include <opencv2/core.hpp>

#include "undistort/undistort.h"

namespace undistort {

// Borrows an image of 1 to 4 channels, which count as gray, gray and alpha, BGR or BGRA, and of 8 or 16 bits or floats.
inline FrameView image_view(const cv::Mat& image) {
  constexpr std::array<std::array<const char*, 4>, 3> layouts{{{"gray", "ya8", "bgr24", "bgra"},
                                                               {"gray16", "ya16", "bgr48", "bgra64"},
                                                               {"grayf32", "yaf32", "bgrf32", "bgraf32"}}};
  const int depth = image.depth() == CV_8U ? 0 : image.depth() == CV_16U ? 1 : image.depth() == CV_32F ? 2 : -1;
  if (image.empty() || image.dims != 2 || image.channels() > 4 || depth < 0) {
    throw UsageError("an image must have pixels of 1 to 4 channels, of CV_8U, CV_16U or CV_32F");
  }
  return image_view(static_cast<void*>(image.data), {image.cols, image.rows},
                    layouts[static_cast<std::size_t>(depth)][static_cast<std::size_t>(image.channels() - 1)],
                    static_cast<std::ptrdiff_t>(image.step[0]));
}

// Like OpenCV's own functions, it keeps the output's memory if that has the right size and type. The two may be the
// same.
inline void correct(Undistorter& undistorter, cv::InputArray image, cv::OutputArray output) {
  const cv::Mat source = image.getMat();
  const ConstFrameView from = image_view(source);
  const Size size = undistorter.output_size(from.format.size);
  output.create(size.height, size.width, source.type());
  const cv::Mat result = output.getMat();
  const bool may_overlap = result.datastart < source.dataend && source.datastart < result.dataend;
  const cv::Mat apart = may_overlap ? source.clone() : source;
  undistorter.process(image_view(apart), image_view(result));
}

inline cv::Mat correct(Undistorter& undistorter, cv::InputArray image) {
  cv::Mat output;
  correct(undistorter, image, output);
  return output;
}

// From the results of cv::calibrateCamera, or of cv::fisheye::calibrate with ModelChoice::fisheye.
inline Intrinsics intrinsics(cv::InputArray matrix, cv::InputArray distortion, cv::Size size) {
  const auto numbers = [](cv::InputArray array) {
    cv::Mat doubles;
    array.getMat().convertTo(doubles, CV_64F);
    return std::vector<double>(doubles.ptr<double>(), doubles.ptr<double>() + doubles.reshape(1).total());
  };
  if (matrix.size() != cv::Size(3, 3) || matrix.channels() != 1) throw UsageError("a camera matrix must be 3x3");
  Intrinsics given{
      {}, distortion.empty() ? std::vector<double>(5) : numbers(distortion), Size{size.width, size.height}};
  std::ranges::copy(numbers(matrix), given.matrix.begin());
  return given;
}

}  // namespace undistort
