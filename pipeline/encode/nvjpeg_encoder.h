#pragma once

#include <optional>

#include "pipeline/ffmpeg/handles.h"
#include "pipeline/ordered_tasks.h"
#include "pipeline/run_settings.h"
#include "warp/gpu.h"

namespace undistort {

// The JPEG quality that quantises about as finely as this open Motion JPEG encoder would. Nothing if the options or the
// frames need FFmpeg's own.
std::optional<int> equivalent_jpeg_quality(const AVCodecContext& encoder, const EncodeSettings& settings,
                                           const AVFrame& first);

// Motion JPEG from frames in device memory, several at once unless `low_delay` is set.
class NvjpegEncoder {
 public:
  NvjpegEncoder(JpegCodec& codec, int quality, std::filesystem::path name, bool low_delay)
      : codec_(codec), quality_(quality), name_(std::move(name)) {
    coding_.set_width(low_delay ? 1 : 12);  // Its threads mostly wait, so the cores do not matter.
  }

  // Call receive() until it gives nothing before sending again. Null marks the end.
  void send(FramePtr frame);
  PacketPtr receive();

 private:
  JpegCodec& codec_;
  const int quality_;
  const std::filesystem::path name_;
  bool has_ended_ = false;
  OrderedTasks<PacketPtr> coding_;
};

}  // namespace undistort
