#pragma once

#include "pipeline/ffmpeg/handles.h"
#include "warp/gpu.h"

namespace undistort {

// FFmpeg's view of our own CUDA context, on a stream of its own. Declare it before the codec that uses it.
struct CudaDevice {
  explicit CudaDevice(Gpu& gpu);

  // A pool of frames as NVENC wants them. Null if FFmpeg has none of this format.
  BufferPtr frame_pool(AVPixelFormat format, Size size) const;

  const std::unique_ptr<CodecLane> lane;
  BufferPtr handle;  // Null if this FFmpeg has no CUDA.
};

// A frame from such a pool, in our form: see is_on_device().
FramePtr pooled_device_frame(const AVBufferRef& pool);
// Gives such a frame the form that FFmpeg expects. Other frames stay as they are.
void restore_hardware_format(AVFrame& frame);

}  // namespace undistort
