#pragma once

#include <array>
#include <deque>

#include "pipeline/capture/ffmpeg_decoder.h"
#include "pipeline/capture/hardware_decoding.h"
#include "pipeline/ffmpeg/cuda_device.h"

namespace undistort {

// Why NVDEC would not give exactly what software gives for such a video, or "".
std::string nvdec_objection(const AVCodec* software, AVPixelFormat format, int profile, Size size);

// One NVDEC session. Its frames are in device memory, but are otherwise just those of the software decoder, which takes
// over from wherever the hardware refuses.
class NvdecDecoder : public RunDecoder {
 public:
  // `gpu` and `policy` must outlive it.
  NvdecDecoder(DecoderSetup setup, Gpu& gpu, HardwareDecoding& policy);

  void send(const AVPacket* packet) override;
  FramePtr receive() override;
  std::string take_complaint() override;
  bool is_lossless(const AVFrame& first) const override { return decoder_->is_lossless(first); }
  void begin_midway() override;

 private:
  void keep_for_replay(const AVPacket& packet);
  bool must_replay() const;
  void switch_to_software();
  FramePtr receive_replayed();
  FramePtr take_from_surface(const AVFrame& surface);

  const DecoderSetup setup_;
  Gpu& gpu_;
  HardwareDecoding& policy_;
  const CudaDevice device_;
  const bool reorders_;  // H.264 and HEVC, as against VP9 and AV1.
  // For 8 and for 10 bits, since frames of the sequence before may still be on their way.
  std::array<AVPixelFormat, 2> planar_formats_{AV_PIX_FMT_YUV420P, AV_PIX_FMT_YUV420P10};
  std::string refusal_;
  bool in_software_ = false;
  bool is_midway_ = false;
  bool saw_damage_ = false;
  bool gave_frame_ = false;

  std::deque<PacketPtr> since_key_;
  std::size_t kept_bytes_ = 0;
  int frames_since_key_ = 0;
  Size size_since_key_;
  std::unique_ptr<FfmpegDecoder> decoder_;
};

}  // namespace undistort
