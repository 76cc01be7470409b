#include "pipeline/calibrate/capture/gray.h"

#include "pipeline/ffmpeg/convert.h"
#include "pipeline/ffmpeg/pixel_formats.h"

namespace undistort {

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
  if (depth == CV_32F) {
    // Linear light has highlights far above the board's white.
    cv::patchNaNs(gray);
    cv::sqrt(cv::min(cv::max(gray, 0), 4), gray);
  }
  // Many sensors fill only the low bits.
  if (depth != CV_8U) cv::normalize(gray, gray, 0, 255, cv::NORM_MINMAX, CV_8U);
  return gray;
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
