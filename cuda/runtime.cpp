#include "cuda/runtime.h"

#include <cuda.h>

#include <cstring>

#include "warp/error.h"
#include "warp/shared_library.h"

namespace undistort::cuda {

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // So that the next launch is not blamed for it.
  const std::string message = std::string("CUDA cannot ") + action + ": " + cudaGetErrorString(status);
  if (status == cudaErrorMemoryAllocation) throw GpuMemoryFull(message);
  throw Error(message);
}

void select_gpu(int device) { check(cudaSetDevice(device), "select the GPU"); }

void* current_context() {
  static const auto get = SharedLibrary("libcuda.so.1").function<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
  CUcontext context = nullptr;
  return get(&context) == CUDA_SUCCESS ? context : nullptr;
}

GpuScope::GpuScope(int device) {
  // Going back to device 0 in a thread that has used none would start that GPU.
  int current = -1;
  if (current_context() != nullptr) check(cudaGetDevice(&current), "select the GPU");
  if (current == device) return;
  select_gpu(device);
  previous_ = current;
}

GpuScope::~GpuScope() {
  if (previous_ >= 0) cudaSetDevice(previous_);
}

Stream make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
  return Stream(stream);
}

Event make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event), "create an event");
  return Event(event);
}

Event make_untimed_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event");
  return Event(event);
}

DeviceMemory allocate_device(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes), "allocate GPU memory");
  DeviceMemory owner(static_cast<std::uint8_t*>(memory));
  check(cudaMemsetAsync(memory, 0, bytes, cudaStreamPerThread), "clear GPU memory");
  check(cudaStreamSynchronize(cudaStreamPerThread), "clear GPU memory");
  return owner;
}

DeviceMemory copy_to_device(std::span<const std::byte> bytes) {
  if (bytes.empty()) return nullptr;
  DeviceMemory memory = allocate_device(bytes.size());
  check(cudaMemcpyAsync(memory.get(), bytes.data(), bytes.size(), cudaMemcpyHostToDevice, cudaStreamPerThread),
        "upload a map");
  check(cudaStreamSynchronize(cudaStreamPerThread), "upload a map");
  return memory;
}

Buffer allocate_pinned(std::size_t bytes) {
  void* memory = nullptr;
  if (cudaHostAlloc(&memory, bytes, cudaHostAllocPortable) != cudaSuccess) {
    cudaGetLastError();
    return nullptr;
  }
  std::memset(memory, 0, bytes);
  return {static_cast<std::uint8_t*>(memory), cudaFreeHost};
}

void record(const Event& event, const Stream& stream) {
  check(cudaEventRecord(event.get(), stream.get()), "record an event");
}

double elapsed_ms(const Event& from, const Event& to) {
  float ms = 0;
  check(cudaEventElapsedTime(&ms, from.get(), to.get()), "time a stage");
  return ms;
}

std::int64_t copy_frame_async(const ConstFrameView& from, const FrameView& to, cudaStream_t stream) {
  const PixelLayout& layout = *from.format.layout;
  // Planes that follow one another without padding go as one copy, since the link idles between copies.
  std::size_t run = 0;
  const std::uint8_t* run_from = nullptr;
  std::uint8_t* run_to = nullptr;
  const auto flush = [&] {
    if (run > 0) check(cudaMemcpyAsync(run_to, run_from, run, cudaMemcpyDefault, stream), "copy a frame");
    run = 0;
  };
  std::int64_t bytes = 0;
  for (int p = 0; p < layout.plane_count(); ++p) {
    const Size extent = layout.plane_extent(p, from.format.size);
    bytes += std::int64_t{extent.width} * extent.height;
    const ConstPlaneView& source = from.planes[p];
    const PlaneView& target = to.planes[p];
    if (source.pitch == extent.width && target.pitch == extent.width) {
      if (source.data != run_from + run || target.data != run_to + run) flush();
      if (run == 0) {
        run_from = source.data;
        run_to = target.data;
      }
      run += static_cast<std::size_t>(extent.width) * extent.height;
      continue;
    }
    const int lowest_row = source.pitch < 0 ? extent.height - 1 : 0;
    check(cudaMemcpy2DAsync(target.row(lowest_row), std::abs(target.pitch), source.row(lowest_row),
                            std::abs(source.pitch), extent.width, extent.height, cudaMemcpyDefault, stream),
          "copy a frame");
  }
  flush();
  return bytes;
}

}  // namespace undistort::cuda
