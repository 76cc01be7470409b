// gpu_link_bench: 3072x2048 frames from host to host, beside the link's limit and a blocking loop around NPP.

#include "cuda/cuda_backend.h"
#include "cuda/measure.h"
#include "tests/bench/kernel_cases.h"
#include "tests/bench/npp_remap.h"
#include "warp/stopwatch.h"
#include "warp/throughput.h"

namespace undistort::test {
namespace {

double blocking_loop_rate(const KernelCase& test) {
  const FrameFormat& format = test.source.view.format;
  const std::size_t bytes = frame_bytes(format);
  const Frame output = make_frame(format);
  const cuda::DeviceMemory from = cuda::allocate_device(bytes);
  const cuda::DeviceMemory to = cuda::allocate_device(bytes);
  NppRemap npp(test.scene.dense_maps);
  return 1 / median_seconds(51, [&] {
    cuda::check(cudaMemcpy(from.get(), test.source.buffer.get(), bytes, cudaMemcpyHostToDevice), "upload");
    npp(frame_at(from.get(), format), frame_at(to.get(), format), test.filter, nullptr);
    cuda::check(cudaMemcpy(output.buffer.get(), to.get(), bytes, cudaMemcpyDeviceToHost), "download");
  });
}

void compare(const KernelCase& test, Backend& backend) {
  const FrameFormat& format = test.source.view.format;
  const cuda::LinkRates link = cuda::measure_link(frame_bytes(format));
  ThreadPool pool;
  const auto warp = backend.prepare(test.plan(pool));
  const Throughput ours = measure_throughput(backend, *warp, test.source.view, format, 1);
  const double download_with_maps = cuda::measure_link(frame_bytes(format)).download;
  const double loop = blocking_loop_rate(test);
  std::printf("%s, frames a second\n", test.name.c_str());
  std::printf("  link: up %.0f, down %.0f (%.0f with maps resident), both ways at once %.0f\n", link.upload, link.download,
              download_with_maps, link.both_ways);
  std::printf("  blocking pageable loop with NPP: %.0f\n", loop);
  std::printf("  ours: %.0f, which is %.1f %% of the link and %.1f times the loop\n", ours.frames_per_second,
              100 * ours.frames_per_second / link.both_ways, ours.frames_per_second / loop);
  std::printf("  event times: upload %.0f us, kernel %.0f us, download %.0f us, a frame every %.0f us; %.0f %% of kernels ran "
              "during both an upload and a download\n",
              1000 * ours.upload_ms, 1000 * ours.kernel_ms, 1000 * ours.download_ms, 1e6 / ours.frames_per_second,
              100 * ours.overlapped_share);
}

}  // namespace
}  // namespace undistort::test

int main() try {
  using namespace undistort;
  const auto backend = make_cuda_backend(0, std::size_t{1} << 30);
  std::printf("%s\n", backend->device().c_str());
  test::for_each_kernel_case("3072x2048 mild (rgb24|yuv420p) linear", [&](const test::KernelCase& one) { test::compare(one, *backend); });
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
