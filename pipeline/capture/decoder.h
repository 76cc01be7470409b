#pragma once

#include <exception>
#include <mutex>

#include "pipeline/ffmpeg/frame_ring.h"
#include "pipeline/ffmpeg/log_watch.h"

namespace undistort {

// Throws Error if a side is over max_frame_side.
void check_frame_size(Size size, const std::filesystem::path& file);

// A software video decoder that writes into the ring. It carries on past damage, and keeps what was wrong for
// take_complaint(). It throws only for what no later frame would mend: an oversize frame, or no memory.
class Decoder {
 public:
  // `ring` must outlive it. `time_base` is that of the packets.
  Decoder(const AVCodec* codec, const AVCodecParameters& parameters, AVRational time_base, int threads,
          const FrameRing& ring, std::filesystem::path file);

  // Call receive() until it gives nothing before sending again. Null marks the end.
  void send(const AVPacket* packet);
  FramePtr receive();
  // The first sign of damage since the last call, or "".
  std::string take_complaint();
  // Whether a frame from this decoder was coded without loss.
  bool is_lossless(const AVFrame& frame) const;

 private:
  static int get_buffer(AVCodecContext* context, AVFrame* frame, int flags);
  void note_result(int result);

  const FrameRing& ring_;
  const std::filesystem::path file_;
  const LogWatch watch_{this};
  std::string complaint_;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;  // From get_buffer, which runs on FFmpeg's threads.
  CodecPtr context_;            // Last, so that those threads stop first.
};

}  // namespace undistort
