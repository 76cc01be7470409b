#pragma once

#include "pipeline/live/output/live_sink.h"
#include "pipeline/live/v4l2/device.h"

namespace undistort {

// A virtual camera for other programs: YUYV, or the --pix-fmt that cameras also have.
class LoopbackSink : public LiveSink {
 public:
  explicit LoopbackSink(const OutputSetup& setup);

  Traits traits() const override { return {.can_reopen = true, .shows_at_once = true}; }
  void prepare(const Shot& first) override;
  void open(const Shot& first) override;
  void write(const Shot& shot, Picture picture) override;
  void abandon() noexcept override { device_.reset(); }

 private:
  const OutputSetup setup_;
  const DeviceFormat* stored_ = find_device_format(V4L2_PIX_FMT_YUYV);
  std::optional<V4l2Device> device_;
  v4l2_pix_format picture_{};
  std::vector<std::uint8_t> bytes_;
};

}  // namespace undistort
