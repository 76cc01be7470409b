#pragma once

#include <deque>

#include "pipeline/encode/container.h"
#include "pipeline/encode/nvjpeg_encoder.h"
#include "pipeline/encode/sink.h"
#include "pipeline/ffmpeg/cuda_device.h"

namespace undistort {

// Codes a video's frames: with --codec, or else the input's codec, or else the best that the container holds.
// Encoders differ in which time bases and gaps they take, so they see only frame numbers, and packets get the frames'
// own times back.
class VideoEncoder {
 public:
  // Throws UsageError if no encoder would keep what the input has.
  VideoEncoder(const SinkSetup& setup, const Container& container);

  // The one format of all frames. Throws UsageError if a later frame has more than the first, and would lose it.
  const PictureFormat& format_for(const AVFrame& source) const;
  std::string name() const { return jpeg_ ? "nvjpeg" : context_->codec->name; }
  const AVCodecContext& context() const { return *context_; }
  const AVCodecParameters& parameters() const { return *parameters_; }

  // Call receive() until it gives nothing before sending again. Null marks the end.
  void send(FramePtr frame);
  // Its times are in the frames' time base.
  PacketPtr receive();

 private:
  struct FrameTime {
    std::int64_t start;
    std::int64_t duration;
  };

  void open(const AVCodec& encoder, bool lossless, const SinkSetup& setup, const Container& container);
  void choose_device_pool(const AVCodec& encoder, const SinkSetup& setup);
  PacketPtr receive_numbered();
  std::int64_t time_of(std::int64_t number) const;

  std::filesystem::path name_;
  const RunSettings& settings_;
  AVPixelFormat kept_format_ = AV_PIX_FMT_NONE;  // Of the first frame.
  PictureFormat format_;
  std::optional<CudaDevice> device_;  // These two for NVENC.
  BufferPtr device_pool_;
  CodecPtr context_;
  std::optional<NvjpegEncoder> jpeg_;  // If set, it stands in for the context, which only describes the stream.
  ParametersPtr parameters_ = new_parameters();
  std::deque<FrameTime> times_;
  std::int64_t first_number_ = 0;  // Of times_.front().
};

}  // namespace undistort
