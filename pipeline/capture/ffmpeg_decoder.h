#pragma once

#include <exception>
#include <functional>
#include <mutex>

#include "pipeline/capture/decoder.h"
#include "pipeline/ffmpeg/log_watch.h"

namespace undistort {

// Lets FFmpeg decode on a device.
struct Acceleration {
  const AVBufferRef* device = nullptr;
  // Called as each coded sequence begins. Returns why the device must not have it, or "".
  std::function<std::string(const AVCodecContext&)> objection;
  // Called when FFmpeg goes on in software, or tries to.
  std::function<void(const std::string& reason)> on_refusal;
};

// One of FFmpeg's decoders. Frames from a device come as FFmpeg gives them.
class FfmpegDecoder : public RunDecoder {
 public:
  explicit FfmpegDecoder(const DecoderSetup& setup, Acceleration acceleration = {});

  void send(const AVPacket* packet) override;
  FramePtr receive() override;
  std::string take_complaint() override;
  bool is_lossless(const AVFrame& first) const override;
  void begin_midway() override;

 private:
  static int get_buffer(AVCodecContext* context, AVFrame* frame, int flags);
  static AVPixelFormat get_format(AVCodecContext* context, const AVPixelFormat* formats);
  void keep_failure();
  void note_result(int result);

  const FrameRing& ring_;
  const std::filesystem::path file_;
  const Acceleration acceleration_;
  const LogWatch watch_{this};
  std::string complaint_;
  bool has_ended_ = false;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;  // From the callbacks, which may run on FFmpeg's threads.
  CodecPtr context_;            // Last, so that those threads stop first.
};

}  // namespace undistort
