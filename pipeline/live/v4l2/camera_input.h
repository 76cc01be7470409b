#pragma once

#include <vector>

#include "pipeline/live/input/live_input.h"
#include "pipeline/live/v4l2/device.h"

namespace undistort {

// A V4L2 camera. Each frame is copied out at once, so that the driver never lacks buffers, whatever the outputs hold.
class CameraInput : public LiveInput {
 public:
  explicit CameraInput(const InputSetup& setup);

  PacketPtr read() override;
  void resume() override;

 private:
  struct DriverBuffer;
  struct Unmap {
    std::size_t bytes;
    void operator()(std::uint8_t* data) const noexcept;
  };

  AVRational set_mode();
  void start_streaming();
  bool dequeue(DriverBuffer& buffer) const;
  PacketPtr copy_out(const DriverBuffer& buffer) const;

  const InputSetup setup_;
  V4l2Device device_;
  const DeviceFormat* format_ = nullptr;
  v4l2_pix_format picture_{};
  std::vector<std::unique_ptr<std::uint8_t, Unmap>> mappings_;
  std::optional<std::uint32_t> next_number_;
};

}  // namespace undistort
