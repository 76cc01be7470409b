#include "pipeline/calibrate/capture/gray.h"

#include "pipeline/calibrate/statistics.h"
#include "pipeline/ffmpeg/convert.h"
#include "pipeline/ffmpeg/pixel_formats.h"

namespace undistort {
namespace {

// Many sensors fill only a narrow band of their range, which for a thermal camera may be anywhere, and beside which one
// stuck pixel would leave the rest a single gray.
cv::Mat stretched_to_8_bits(cv::Mat deep) {
  const bool is_float = deep.depth() == CV_32F;
  if (is_float) cv::patchNaNs(deep);
  // The median takes out stuck pixels, rows and columns, and the quantiles take out clusters.
  const int stride = 1 + std::max(deep.cols, deep.rows) / 256;
  cv::Mat sample;
  cv::resize(deep, sample, {1 + (deep.cols - 1) / stride, 1 + (deep.rows - 1) / stride}, 0, 0, cv::INTER_NEAREST);
  cv::medianBlur(sample, sample, 3);
  const std::vector<double> levels = sample.reshape(1, 1);
  const double low = quantile(levels, 0.002);
  const double high = quantile(levels, 0.998);

  if (const double spare = (high - low) / 2; spare > 0) {
    // Mended, and not only clipped, since a white speck beside a corner would move it.
    if (const cv::Mat is_stuck = (deep < low - spare) | (deep > high + spare); cv::countNonZero(is_stuck) > 0) {
      cv::Mat around;
      cv::medianBlur(deep, around, 3);
      cv::Mat(cv::min(cv::max(around, low - spare), high + spare)).copyTo(deep, is_stuck);
    }
  }
  // Linear light has its white near 1, and highlights far above. Other floats are measurements, such as temperatures.
  if (is_float && low > -0.1 && median(levels) < 2) cv::sqrt(cv::min(cv::max(deep, 0), 4), deep);
  cv::normalize(deep, deep, 0, 255, cv::NORM_MINMAX, CV_8U);
  return deep;
}

}  // namespace

cv::Mat gray_of(const AVFrame& frame) {
  const FrameRing ring;
  const FramePtr working = FormatConverter(ring).to_working_format(clone_frame(frame));
  const FrameView view = view_of(*working);
  const PixelLayout& layout = *view.format.layout;
  const Component place = layout.components[layout.model == ColorModel::rgb ? 1 : 0];
  const int depth = layout.type == SampleType::u8 ? CV_8U : layout.type == SampleType::u16 ? CV_16U : CV_32F;

  const PlaneView plane = view.planes[place.plane];
  const int top = plane.pitch < 0 ? frame.height - 1 : 0;
  cv::Mat gray;
  cv::extractChannel(
      cv::Mat(frame.height, frame.width, CV_MAKETYPE(depth, place.step), plane.row(top), std::abs(plane.pitch)), gray,
      place.offset);
  if (plane.pitch < 0) cv::flip(gray, gray, 0);
  return depth == CV_8U ? gray : stretched_to_8_bits(gray);
}

// Motion blurs one direction, so the worse of the two counts. Rows of one field are compared, since interlacing combs
// what moves.
double sharpness_of(const cv::Mat& gray) {
  constexpr int gap = 2;
  constexpr int every = 8;
  if (gray.cols <= gap || gray.rows < every) return 0;
  const auto rows_from = [&](int first) {
    return cv::Mat(gray.rows / every, gray.cols, CV_8U, gray.data + first * gray.step, every * gray.step);
  };
  const cv::Mat rows = rows_from(0);
  return std::min(cv::norm(rows.colRange(0, gray.cols - gap), rows.colRange(gap, gray.cols), cv::NORM_L2SQR),
                  cv::norm(rows, rows_from(gap), cv::NORM_L2SQR));
}

}  // namespace undistort
