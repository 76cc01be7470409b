#pragma once

#include "pipeline/live/output/live_output.h"

namespace undistort {

// A window on the run of a file. It shows the newest frame up to 30 times a second, and never holds the run back.
// Destroy it before the backend and the ring.
class Preview {
 public:
  // Throws UsageError if there is no display.
  Preview(const std::filesystem::path& input, const GeometrySettings& geometry, const std::function<void()>& quit);

  // Call it once, before the first frame.
  void set_optics(std::shared_ptr<Optics> optics) { optics_ = std::move(optics); }
  // One thread at a time.
  void offer(const AVFrame& source);

 private:
  std::shared_ptr<Optics> optics_;
  double next_due_ = 0;
  SourcePace pace_;  // Keeps nothing, so the window never holds the file back.
  LiveOutput output_;
};

}  // namespace undistort
