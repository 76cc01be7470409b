#pragma once

#include <optional>

#include "pipeline/ffmpeg/frame_ring.h"

namespace undistort {

// Throws Error if a side is over max_frame_side.
void check_frame_size(Size size, const std::filesystem::path& file);

// The parameters and the ring must outlive a decoder, and not change.
struct DecoderSetup {
  const AVCodec* codec;
  const AVCodecParameters& parameters;
  AVRational time_base;  // Of the packets.
  int threads;           // For decoding in software.
  const FrameRing& ring;
  std::filesystem::path file;
  bool low_delay = false;  // Threads share a frame, where its slices allow, and hold none back.
};

// Turns a video's packets into frames, in the ring or in device memory. It carries on past damage, and keeps what was
// wrong for take_complaint(). It throws only for what no later frame would mend: an oversize frame, or no memory.
class Decoder {
 public:
  virtual ~Decoder() = default;

  // Call receive() until it gives nothing before sending again. Null marks the end.
  virtual void send(const AVPacket* packet) = 0;
  virtual FramePtr receive() = 0;
  // The first sign of damage since the last call, or "".
  virtual std::string take_complaint() = 0;
  // Whether the first frame was coded without loss.
  virtual bool is_lossless(const AVFrame& first) const = 0;
  // If it takes packets far ahead of the frames that it gives: the time of the latest packet that those needed.
  virtual std::optional<std::int64_t> position() const { return std::nullopt; }
};

// A decoder that can take up a video at any of its entry points.
class RunDecoder : public Decoder {
 public:
  // Call it before each run but the video's first. If the last run's end was not marked, its frames still come.
  virtual void begin_midway() = 0;
};

}  // namespace undistort
