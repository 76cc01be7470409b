#pragma once

#include "pipeline/ffmpeg/frame_ring.h"

struct SwsContext;

namespace undistort {

// Carries pixels between a format that the engine does not know and its working format. One thread at a time.
class FormatConverter {
 public:
  explicit FormatConverter(const FrameRing& ring) : ring_(ring) {}

  // The frame itself if it has the format already. Range and matrix stay as they are.
  FramePtr convert(FramePtr frame, AVPixelFormat format);
  // The same, to a format that the engine warps. A palette becomes RGB, with alpha if it has any.
  FramePtr to_working_format(FramePtr frame);

 private:
  struct FreeScaler {
    void operator()(SwsContext* scaler) const noexcept;
  };

  void scale(const AVFrame& from, AVFrame& to);

  const FrameRing& ring_;
  std::unique_ptr<SwsContext, FreeScaler> scaler_;
};

// The format that a frame is warped in, unless as palette indices.
AVPixelFormat working_format(const AVFrame& frame);

}  // namespace undistort
