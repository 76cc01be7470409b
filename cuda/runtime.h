#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <span>

#include "warp/image.h"

namespace undistort::cuda {

// Throws Error, with the action ("upload a frame") and CUDA's reason, unless the status is success.
void check(cudaError_t status, const char* action);

// Destructors ignore failures: after a device fault every call fails, and the first has been reported.
struct StreamDestroy {
  void operator()(cudaStream_t stream) const noexcept { cudaStreamDestroy(stream); }
};
struct EventDestroy {
  void operator()(cudaEvent_t event) const noexcept { cudaEventDestroy(event); }
};
struct DeviceFree {
  void operator()(void* memory) const noexcept { cudaFree(memory); }
};
using Stream = std::unique_ptr<CUstream_st, StreamDestroy>;
using Event = std::unique_ptr<CUevent_st, EventDestroy>;
using DeviceMemory = std::unique_ptr<std::uint8_t, DeviceFree>;

// Makes it the calling thread's current device.
void select_gpu(int device);

// The same while it lives. A thread that was using another GPU then goes on with that one.
class GpuScope {
 public:
  explicit GpuScope(int device);
  ~GpuScope();
  GpuScope(const GpuScope&) = delete;
  GpuScope& operator=(const GpuScope&) = delete;

 private:
  int previous_ = -1;
};

// A CUcontext; null if the thread has used no GPU yet.
void* current_context();

// All of these act on the calling thread's current device.
Stream make_stream();
Event make_event();
// Quicker to record and to wait for.
Event make_untimed_event();
// Zeroed, since kernels read the padding after a row.
DeviceMemory allocate_device(std::size_t bytes);
// Complete on return, whichever stream reads it. Null for no bytes.
DeviceMemory copy_to_device(std::span<const std::byte> bytes);
// Zeroed; null if the system refuses.
Buffer allocate_pinned(std::size_t bytes);

void record(const Event& event, const Stream& stream);
double elapsed_ms(const Event& from, const Event& to);

// Enqueues a copy between frames of one format, in host or device memory, and returns its size in bytes. Each plane's
// two pitches have one sign.
std::int64_t copy_frame_async(const ConstFrameView& from, const FrameView& to, cudaStream_t stream);

}  // namespace undistort::cuda
