#pragma once

#include <map>

#include "pipeline/capture/ffmpeg_decoder.h"
#include "pipeline/capture/hardware_decoding.h"
#include "pipeline/stills/jpeg_layout.h"
#include "warp/gpu.h"

namespace undistort {

// What the JPEG decoders of one input share.
struct JpegSharing {
  JpegSharing(Gpu& with_nvjpeg, HardwareDecoding& choice) : gpu(with_nvjpeg), policy(choice) {}

  Gpu& gpu;
  HardwareDecoding& policy;
  std::mutex mutex;
  // For each JpegLayout::kind: a frame without pixels that shows what FFmpeg makes of it, or null if nvJPEG will not
  // do.
  std::map<std::string, std::shared_ptr<const AVFrame>> models;
};

// Decodes JPEG into device memory. FFmpeg decodes the first picture of each kind, whose properties the rest then take,
// and all that nvJPEG cannot decode or that look damaged, since nvJPEG reports little.
class NvjpegDecoder : public RunDecoder {
 public:
  NvjpegDecoder(const DecoderSetup& setup, JpegSharing& shared)
      : ring_(setup.ring), shared_(shared), software_(setup) {}

  void send(const AVPacket* packet) override;
  FramePtr receive() override { return decoded_ ? std::move(decoded_) : software_.receive(); }
  std::string take_complaint() override;
  bool is_lossless(const AVFrame& first) const override { return software_.is_lossless(first); }
  void begin_midway() override { software_.begin_midway(); }

 private:
  bool try_hardware(const AVPacket& packet);
  FramePtr decode_on_gpu(const AVPacket& packet, std::string_view file, const JpegLayout& layout,
                         const AVFrame& model) const;
  std::shared_ptr<const AVFrame> learn_model(const AVPacket& packet, Size size);

  const FrameRing& ring_;
  JpegSharing& shared_;
  FfmpegDecoder software_;
  FramePtr decoded_;
  std::string complaint_;
};

}  // namespace undistort
