#pragma once

#include <map>
#include <mutex>

#include "pipeline/capture/ffmpeg_decoder.h"
#include "pipeline/capture/hardware_decoding.h"
#include "pipeline/stills/jpeg_layout.h"
#include "warp/gpu.h"

namespace undistort {

// What FFmpeg makes of each JpegLayout::kind. Any thread may call it.
class JpegModels {
 public:
  struct Kind {
    std::mutex mutex;  // Held while it is being learnt.
    bool is_known = false;
    std::shared_ptr<const AVFrame> model;  // A frame without pixels, or null if nvJPEG will not do.
  };

  std::shared_ptr<Kind> find(const std::string& kind);

 private:
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Kind>> kinds_;
};

// What the JPEG decoders of one input share.
struct JpegSharing {
  JpegSharing(Gpu& with_nvjpeg, HardwareDecoding& choice, JpegModels* lasting = nullptr)
      : gpu(with_nvjpeg), policy(choice), models(lasting != nullptr ? *lasting : own_models) {}

  Gpu& gpu;
  HardwareDecoding& policy;
  JpegModels own_models;
  JpegModels& models;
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
