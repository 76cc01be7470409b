#include "cuda/cuda_gpu.h"

#include <algorithm>
#include <mutex>

#include "cuda/codec_lane.h"
#include "cuda/jpeg/jpeg_codec.h"
#include "cuda/runtime.h"
#include "warp/buffer_ring.h"

namespace undistort::cuda {
namespace {

// Cuts buffers from ever larger blocks, since each cudaMalloc and cudaFree holds up all other work.
class Slabs {
 public:
  Buffer cut(std::size_t wanted) {
    constexpr std::size_t alignment = 256;
    constexpr std::size_t largest_slab = std::size_t{256} << 20;
    const std::size_t bytes = (wanted + alignment - 1) / alignment * alignment;
    const std::lock_guard lock(mutex_);
    if (used_ + bytes > size_) {
      const std::size_t size = std::max<std::size_t>(1, std::min(2 * size_, largest_slab) / bytes) * bytes;
      slab_ = allocate_device(size);
      size_ = size;
      used_ = 0;
    }
    used_ += bytes;
    return {slab_, slab_.get() + used_ - bytes};
  }

 private:
  std::mutex mutex_;
  Buffer slab_;
  std::size_t size_ = 0;
  std::size_t used_ = 0;
};

class StreamMark : public Job {
 public:
  explicit StreamMark(cudaStream_t stream) { check(cudaEventRecord(event_.get(), stream), "record an event"); }
  ~StreamMark() override { cudaEventSynchronize(event_.get()); }
  StageTimes wait() override {
    check(cudaEventSynchronize(event_.get()), "finish a frame");
    return {};
  }

 private:
  Event event_ = make_untimed_event();
};

class CudaGpu : public Gpu {
 public:
  explicit CudaGpu(int device) : device_(device) {}

  Buffer allocate(std::size_t bytes) override { return ring_.take(bytes); }
  std::size_t free_bytes() override {
    const GpuScope scope(device_);
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "describe the GPU");
    return free;
  }
  Buffer pin(void* data, std::size_t bytes) override {
    const GpuScope scope(device_);
    check(cudaHostRegister(data, bytes, cudaHostRegisterPortable | cudaHostRegisterMapped), "pin the memory");
    return {static_cast<std::uint8_t*>(data), cudaHostUnregister};
  }
  bool is_capturing(void* stream) override {
    if (stream == nullptr) return false;
    const GpuScope scope(device_);
    cudaStreamCaptureStatus status{};
    check(cudaStreamIsCapturing(static_cast<cudaStream_t>(stream), &status), "describe a stream");
    return status != cudaStreamCaptureStatusNone;
  }
  std::unique_ptr<Job> mark(void* stream) override {
    const GpuScope scope(device_);
    return std::make_unique<StreamMark>(static_cast<cudaStream_t>(stream));
  }
  int video_engines() override { return count_video_engines(device_); }
  std::unique_ptr<CodecLane> open_lane() override { return make_codec_lane(device_); }
  JpegCodec* jpeg() override {
#ifdef UNDISTORT_HAS_NVJPEG
    std::call_once(jpeg_tried_, [this] { jpeg_ = make_jpeg_codec(device_, traffic); });
#endif
    return jpeg_.get();
  }

 private:
  int device_;
  Slabs slabs_;
  BufferRing ring_{[this](std::size_t bytes) {
    const GpuScope scope(device_);
    return slabs_.cut(bytes);
  }};
  std::once_flag jpeg_tried_;
  std::unique_ptr<JpegCodec> jpeg_;
};

}  // namespace

std::unique_ptr<Gpu> make_gpu(int device) { return std::make_unique<CudaGpu>(device); }

}  // namespace undistort::cuda
