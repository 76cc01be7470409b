#pragma once

#include <atomic>

#include "pipeline/ffmpeg/handles.h"

namespace undistort {

class Backend;
class Gpu;

// Gives FFmpeg's frames their pixels from the engine's ring, so that decoders write where the backend reads, and
// encoders read where it writes. Any thread may call it.
class FrameRing {
 public:
  // Until this call, frames get ordinary memory: decoding need not wait for the backend to start.
  void attach(Backend& backend) { backend_ = &backend; }
  // For a backend that other files use too. A decoder leaves damaged parts unwritten, where their pixels would show, so
  // fill() then gives cleared memory. Call it before any other thread uses the ring.
  void share(Backend& backend);

  // In the GPU's memory, if one is given.
  FramePtr allocate(AVPixelFormat format, Size size, Gpu* gpu = nullptr) const;
  // Gives pixels to a frame whose format is set, with room for `padded` and for codecs' reads past the end.
  void fill(AVFrame& frame, Size padded) const;
  // For an uncompressed frame, which FFmpeg then decodes where it lies.
  PacketPtr allocate_packet(int bytes) const;

 private:
  AVBufferRef* take(std::size_t bytes, Gpu* gpu) const;
  void place(AVFrame& frame, Size padded, Gpu* gpu) const;

  bool is_shared_ = false;
  std::atomic<Backend*> backend_ = nullptr;
};

// Copies timing, colour and side data, but neither pixels nor size.
void copy_properties(const AVFrame& from, AVFrame& to);

}  // namespace undistort
