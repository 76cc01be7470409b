#include "cuda/cuda_backend.h"

#include <atomic>

#include "cuda/cuda_gpu.h"
#include "cuda/cuda_warp.h"
#include "cuda/general_kernel.h"
#include "cuda/trace.h"
#include "warp/buffer_ring.h"
#include "warp/error.h"

namespace undistort::cuda {
namespace {

// Lets this thread allocate while a stream is being captured, as happens when a map is first needed inside a graph.
class BesideCapture {
 public:
  BesideCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  ~BesideCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  BesideCapture(const BesideCapture&) = delete;
  BesideCapture& operator=(const BesideCapture&) = delete;

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

class CudaBackend : public Backend {
 public:
  CudaBackend(int device, std::size_t pinned_limit, Transfer transfer)
      : lanes_(device), gpu_(make_gpu(device)), pinned_limit_(pinned_limit) {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, device), "describe the GPU");
    device_name_ = properties.name;
    lanes_.transfer = transfer == Transfer::automatic && properties.integrated != 0 ? Transfer::mapped : transfer;
    lanes_.traffic = &gpu_->traffic;
    lanes_.allocate_staging = [this](std::size_t bytes) { return ring_.take(bytes); };
  }

  std::string name() const override { return "cuda"; }
  std::string device() const override { return device_name_; }
  Buffer allocate(std::size_t bytes) override { return ring_.take(bytes); }
  std::unique_ptr<Warp> prepare(std::shared_ptr<const WarpPlan> plan) override {
    const TraceRange range("upload maps");
    const GpuScope scope(lanes_.device);
    const BesideCapture allowed;
    return make_cuda_warp(*plan, lanes_);
  }
  Gpu* gpu() const override { return gpu_.get(); }

 private:
  Buffer new_buffer(std::size_t bytes) {
    const GpuScope scope(lanes_.device);
    Buffer pinned = (*pinned_bytes_ += bytes) <= pinned_limit_ ? allocate_pinned(bytes) : nullptr;
    if (pinned == nullptr) {
      *pinned_bytes_ -= bytes;
      return allocate_host(bytes);
    }
    return {pinned.get(), [pinned, total = pinned_bytes_, bytes](std::uint8_t*) { *total -= bytes; }};
  }

  Lanes lanes_;
  std::unique_ptr<Gpu> gpu_;
  std::string device_name_;
  std::size_t pinned_limit_;
  std::shared_ptr<std::atomic<std::size_t>> pinned_bytes_ = std::make_shared<std::atomic<std::size_t>>(0);
  BufferRing ring_{[this](std::size_t bytes) { return new_buffer(bytes); }};
};

void check_device(int device) {
  int driver = 0;
  check(cudaDriverGetVersion(&driver), "ask for the driver's version");
  if (driver == 0) throw Error("no NVIDIA driver is installed");
  int count = 0;
  check(cudaGetDeviceCount(&count), "find a GPU");
  if (device >= count) {
    throw UsageError("there is no GPU " + std::to_string(device) + ": the last is " + std::to_string(count - 1));
  }
}

}  // namespace
}  // namespace undistort::cuda

namespace undistort {

int count_cuda_devices() {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess ? count : 0;
}

std::unique_ptr<Backend> make_cuda_backend(int device, std::size_t pinned_limit, Transfer transfer) {
  cuda::check_device(device);
  const cuda::GpuScope scope(device);
  const cuda::BesideCapture allowed;
  cuda::check_kernels_load();
  return std::make_unique<cuda::CudaBackend>(device, pinned_limit, transfer);
}

}  // namespace undistort
