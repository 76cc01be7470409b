// gpu_kernels_bench [PATTERN]: the CUDA kernels beside nppiRemap and a plain copy, over rotating buffers of noise.

#include <optional>
#include <utility>

#include "cuda/device_warp.h"
#include "cuda/measure.h"
#include "tests/bench/kernel_cases.h"
#include "tests/bench/npp_remap.h"

namespace undistort::test {
namespace {

void compare(const KernelCase& test, NppRemap& npp, ThreadPool& pool) {
  const FrameFormat& format = test.source.view.format;
  const cuda::DeviceWarp warp(*test.plan(pool));
  const cuda::RotatingFrames frames(test.source.view, format);
  const double ours = frames.microseconds(std::bind_front(&cuda::DeviceWarp::launch, &warp));
  const double copy = frames.copy_microseconds();

  const auto remap = [&](const FrameView& source, const FrameView& output, cudaStream_t stream) {
    npp(source, output, test.filter, stream);
  };
  const FrameFormat planar{.layout = &NppRemap::layout_for(*format.layout), .size = format.size};
  const double theirs = planar == format ? frames.microseconds(remap)
                                         : cuda::RotatingFrames(noise_frame(planar).view, planar).microseconds(remap);
  std::printf("| %s | %.1f | %.1f | %.2f | %.1f |\n", test.name.c_str(), ours, theirs, theirs / ours, copy);
}

}  // namespace
}  // namespace undistort::test

int main(int argc, char** argv) try {
  using namespace undistort;
  cudaDeviceProp device{};
  cuda::check(cudaGetDeviceProperties(&device, 0), "describe the GPU");
  std::printf("| %s | ours, us | NPP, us | ratio | copy, us |\n|---|--:|--:|--:|--:|\n", device.name);
  ThreadPool pool;
  test::MappingPtr mapped;
  std::optional<test::NppRemap> npp;
  test::for_each_kernel_case(argc > 1 ? argv[1] : "", [&](const test::KernelCase& one) {
    if (std::exchange(mapped, one.scene.mapping) != one.scene.mapping) npp.emplace(one.scene.dense_maps);
    test::compare(one, *npp, pool);
  });
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
