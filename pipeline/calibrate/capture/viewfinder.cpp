#include "pipeline/calibrate/capture/viewfinder.h"

#include "pipeline/ffmpeg/frame_ring.h"
#include "pipeline/ffmpeg/pixel_formats.h"

namespace undistort {

bool Viewfinder::show(const cv::Mat& gray, const Overlay& overlay) {
  const double scale = std::min(std::max(1.0, 640.0 / gray.cols), 1280.0 / std::max(gray.cols, gray.rows));
  const cv::Size size(2 * cvCeil(gray.cols * scale / 2), 2 * cvCeil(gray.rows * scale / 2));
  cv::Mat picture;
  cv::resize(gray, picture, size);
  cv::cvtColor(picture, picture, cv::COLOR_GRAY2RGB);
  for (const cv::Point2f point : overlay.seen) cv::circle(picture, point * scale, 2, {0, 255, 0}, cv::FILLED);
  for (const auto& [level, thickness] : {std::pair{0, 4}, {255, 1}}) {
    cv::putText(picture, overlay.advice, {10, 24}, cv::FONT_HERSHEY_SIMPLEX, 0.5, cv::Scalar::all(level), thickness,
                cv::LINE_AA);
  }

  cv::cvtColor(picture, picture, cv::COLOR_RGB2YUV_I420);
  const FramePtr frame = FrameRing().allocate(AV_PIX_FMT_YUV420P, {size.width, size.height});
  const FrameView view = view_of(*frame);
  copy_frame(packed_frame_at(picture.data, view.format), view);
  window_.show({frame.get()});
  return window_.take_keys().find(DesktopWindow::close_key) == std::string::npos;
}

}  // namespace undistort
