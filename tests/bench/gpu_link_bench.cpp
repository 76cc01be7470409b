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

  // The link's speed drifts on a shared machine, so the two take turns, and the round with the median ratio is shown.
  std::vector<std::pair<cuda::LinkRates, Throughput>> rounds(9);
  for (auto& [link, ours] : rounds) {
    link = cuda::measure_link(bytes);
    ours = measure_throughput(backend, *warp, test.source.view, format, 0.3);
  }
  const auto percent = [](const auto& round) { return 100 * round.second.frames_per_second / round.first.both_ways; };
  std::ranges::sort(rounds, {}, percent);
  const auto& [link, ours] = rounds[rounds.size() / 2];
  const double loop = blocking_loop_rate(test);

  std::printf("%s, frames a second\n", test.name.c_str());
  std::printf("  link: up %.0f, down %.0f (%.0f before any map), both at once %.0f\n", link.upload, link.download,
              download_without_maps, link.both_ways);
  std::printf("  ours: %.0f, %.1f %% of that (%.1f to %.1f), %.1f times the blocking pageable loop's %.0f\n",
              ours.frames_per_second, percent(rounds[rounds.size() / 2]), percent(rounds.front()),
              percent(rounds.back()), ours.frames_per_second / loop, loop);
  std::printf("  events: upload %.0f us; kernel %.0f us, %.0f %% of it during an upload; download %.0f us, %.0f %%\n",
              1000 * ours.upload_ms, 1000 * ours.kernel_ms, 100 * ours.kernel_overlap, 1000 * ours.download_ms,
              100 * ours.download_overlap);
}

}  // namespace
}  // namespace undistort::test

int main() try {
  using namespace undistort;
  const auto backend = make_cuda_backend(0, std::size_t{1} << 30);
  std::printf("%s\n", backend->device().c_str());
  test::for_each_kernel_case("3072x2048 mild (rgb24|yuv420p) linear",
                             [&](const test::KernelCase& one) { test::compare(one, *backend); });
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
