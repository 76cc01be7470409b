// cuda_graph CALIBRATION: corrects device memory on the caller's stream, inside a CUDA graph.

#include <cuda_runtime_api.h>
#include <undistort/undistort.h>

#include <cstdio>

namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

undistort::FrameView new_device_frame(undistort::Size size) {
  void* pixels = nullptr;
  std::size_t pitch = 0;
  check(cudaMallocPitch(&pixels, &pitch, 3 * size.width, size.height));
  return undistort::image_view(pixels, size, "rgb24", pitch, undistort::Memory::device);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) return std::puts("usage: cuda_graph CALIBRATION"), 2;
  undistort::Undistorter undistorter({.calibration = argv[1]}, {.backend = undistort::BackendChoice::cuda});
  const undistort::Size size = undistorter.calibrated_size().value();
  const undistort::FrameView source = new_device_frame(size);
  const undistort::FrameView output = new_device_frame(undistorter.output_size(size));

  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t step = nullptr;
  check(cudaStreamCreate(&stream));
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  check(
      cudaMemsetAsync(source.planes[0].data, 42, source.planes[0].pitch * size.height, stream));  // The camera's part.
  undistorter.enqueue(source, output, stream);
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&step, graph));

  std::uint8_t level = 0;
  check(cudaGraphLaunch(step, stream));
  check(cudaMemcpyAsync(&level, output.planes[0].data, 1, cudaMemcpyDeviceToHost, stream));
  check(cudaStreamSynchronize(stream));
  std::printf("a frame of level %d\n", level);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
