#include "pipeline/display/preview.h"

#include "pipeline/display/window_sink.h"
#include "pipeline/ffmpeg/compat.h"
#include "warp/stopwatch.h"

namespace undistort {

Preview::Preview(const std::filesystem::path& input, const GeometrySettings& geometry,
                 const std::function<void()>& quit)
    : output_("window", {pace_},
              [&](const std::stop_token& /*unblock*/) { return std::make_unique<WindowSink>(input, geometry, quit); }) {
}

void Preview::offer(const AVFrame& source) {
  const double now = steady_seconds();
  if (now < next_due_) return;
  next_due_ = now + 1.0 / 30;
  FramePtr frame = clone_frame(source);
  set_frame_duration(*frame, 0);  // Its times are the file's, and no frame should wait for them.
  output_.push(std::make_shared<const Shot>(std::move(frame), optics_, now, 0));
}

}  // namespace undistort
