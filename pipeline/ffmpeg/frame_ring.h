#pragma once

#include <atomic>

#include "pipeline/ffmpeg/handles.h"

namespace undistort {

class Gpu;
class Undistorter;

// Gives FFmpeg's frames their pixels from the engine's ring, so that decoders write where the backend reads, and
// encoders read where it writes. Any thread may call it.
class FrameRing {
 public:
  // Until this call, frames get ordinary memory: decoding need not wait for the backend to start.
  void attach(Undistorter& engine) { engine_ = &engine; }

  // In the GPU's memory, if one is given.
  FramePtr allocate(AVPixelFormat format, Size size, Gpu* gpu = nullptr) const;
  // Gives pixels to a frame whose format is set, with room for `padded` and for codecs' reads past the end.
  void fill(AVFrame& frame, Size padded, Gpu* gpu = nullptr) const;

 private:
  std::atomic<Undistorter*> engine_ = nullptr;
};

// Copies timing, colour and side data, but neither pixels nor size.
void copy_properties(const AVFrame& from, AVFrame& to);

}  // namespace undistort
