#include "pipeline/ffmpeg/cuda_device.h"

// All that FFmpeg's header needs of cuda.h, which a build without CUDA does not have.
using CUcontext = struct CUctx_st*;
using CUstream = struct CUstream_st*;
#define CUDA_VERSION 12000
extern "C" {
#include <libavutil/hwcontext.h>
#include <libavutil/hwcontext_cuda.h>
}
#undef CUDA_VERSION

#include "warp/error.h"

namespace undistort {

// Filled by hand, since FFmpeg shares a primary context only if it was made with FFmpeg's flags.
CudaDevice::CudaDevice(Gpu& gpu) : lane(gpu.open_lane()), handle(av_hwdevice_ctx_alloc(AV_HWDEVICE_TYPE_CUDA)) {
  if (!handle) return;
  auto& cuda = *static_cast<AVCUDADeviceContext*>(reinterpret_cast<AVHWDeviceContext*>(handle->data)->hwctx);
  cuda.cuda_ctx = static_cast<CUcontext>(lane->context());
  cuda.stream = static_cast<CUstream>(lane->stream());
  if (av_hwdevice_ctx_init(handle.get()) < 0) handle.reset();
}

BufferPtr CudaDevice::frame_pool(AVPixelFormat format, Size size) const {
  if (!handle) return nullptr;
  BufferPtr pool(allocated(av_hwframe_ctx_alloc(handle.get())));
  auto& frames = *reinterpret_cast<AVHWFramesContext*>(pool->data);
  frames.format = AV_PIX_FMT_CUDA;
  frames.sw_format = format;
  frames.width = size.width;
  frames.height = size.height;
  if (av_hwframe_ctx_init(pool.get()) < 0) pool.reset();
  return pool;
}

FramePtr pooled_device_frame(const AVBufferRef& pool) {
  FramePtr frame = new_frame();
  if (const int result = av_hwframe_get_buffer(const_cast<AVBufferRef*>(&pool), frame.get(), 0); result < 0) {
    throw GpuMemoryFull("CUDA cannot allocate a frame for the encoder: " + failure_reason(result));
  }
  frame->format = reinterpret_cast<const AVHWFramesContext*>(pool.data)->sw_format;
  set_on_device(*frame, true);
  return frame;
}

void restore_hardware_format(AVFrame& frame) {
  if (frame.hw_frames_ctx == nullptr) return;
  frame.format = AV_PIX_FMT_CUDA;
  set_on_device(frame, false);
}

}  // namespace undistort
