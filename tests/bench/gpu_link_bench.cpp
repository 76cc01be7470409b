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
  const std::size_t bytes = frame_bytes(format);
  const double download_without_maps = cuda::measure_link(bytes).download;
  ThreadPool pool;
  const auto warp = backend.prepare(test.plan(pool));
  const double loop = blocking_loop_rate(test);
  std::printf("%s, frames a second. Blocking pageable loop: %.0f. Download before any map: %.0f\n", test.name.c_str(), loop,
              download_without_maps);
  // The link's speed drifts on a shared machine, so the two take turns.
  for (int round = 0; round < 3; ++round) {
    const cuda::LinkRates link = cuda::measure_link(bytes);
    const Throughput ours = measure_throughput(backend, *warp, test.source.view, format, 0.5);
    std::printf("  link up %.0f, down %.0f, both %.0f; ours %.0f: %.1f %% of the link, %.1f times the loop\n", link.upload,
                link.download, link.both_ways, ours.frames_per_second, 100 * ours.frames_per_second / link.both_ways,
                ours.frames_per_second / loop);
    std::printf("    upload %.0f us; kernel %.0f us, %.0f %% of it during an upload; download %.0f us, %.0f %%\n",
                1000 * ours.upload_ms, 1000 * ours.kernel_ms, 100 * ours.kernel_overlap, 1000 * ours.download_ms,
                100 * ours.download_overlap);
  }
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
