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

class CudaGpu : public Gpu {
 public:
  explicit CudaGpu(int device) : device_(device) {}

  Buffer allocate(std::size_t bytes) override { return ring_.take(bytes); }
  std::size_t free_bytes() override {
    select_gpu(device_);
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "describe the GPU");
    return free;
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
    select_gpu(device_);
    return slabs_.cut(bytes);
  }};
  std::once_flag jpeg_tried_;
  std::unique_ptr<JpegCodec> jpeg_;
};

}  // namespace

std::unique_ptr<Gpu> make_gpu(int device) { return std::make_unique<CudaGpu>(device); }

}  // namespace undistort::cuda
