// What only the CUDA backend does. tests/warp holds the tests of its pixels.

#include "cuda/cuda_backend.h"

#include <thread>

#include "cuda/device_warp.h"
#include "tests/support/backends.h"
#include "tests/support/frames.h"
#include "warp/error.h"

namespace undistort::test {
namespace {

std::shared_ptr<const WarpPlan> plan_for(const FrameFormat& format, const Sampling& sampling = {}) {
  ThreadPool pool;
  const MappingPtr mapping = mild_lens(format.size, 2);
  return std::make_shared<const WarpPlan>(make_plan({&mapping, 1}, format, format, sampling, pool));
}

bool is_pinned(const Buffer& buffer) {
  cudaPointerAttributes attributes{};
  cuda::check(cudaPointerGetAttributes(&attributes, buffer.get()), "describe a buffer");
  return attributes.type == cudaMemoryTypeHost;
}

TEST(CudaBackend, BuffersArePinnedUpToTheLimit) {
  SKIP_WITHOUT_GPU();
  const auto backend = make_cuda_backend(0, 2500);
  const std::array buffers = {backend->allocate(1000), backend->allocate(1000), backend->allocate(1000)};
  EXPECT_TRUE(is_pinned(buffers[0]));
  EXPECT_TRUE(is_pinned(buffers[1]));
  EXPECT_FALSE(is_pinned(buffers[2]));
}

TEST(CudaBackend, AGpuThatIsNotThereIsRefused) {
  SKIP_WITHOUT_GPU();
  EXPECT_THROW(make_cuda_backend(99, 0), UsageError);
}

TEST(CudaBackend, FramesInFlightKeepTheirOwnPixelsAndTheirStagesInOrder) {
  SKIP_WITHOUT_GPU();
  const FrameFormat format = format_of("yuv420p", {1280, 720});
  const auto warp = gpu_backend()->prepare(plan_for(format));
  const auto pinned_frame = [&] { return ring_frame(*gpu_backend(), format); };
  std::vector<std::pair<Frame, Frame>> frames;
  for (int k = 0; k < 8; ++k) paint_noise(frames.emplace_back(pinned_frame(), pinned_frame()).first.view, k);

  for (int round = 0; round < 2; ++round) {  // The second reuses the device's buffers.
    std::vector<std::unique_ptr<Job>> jobs;
    jobs.reserve(frames.size());
    for (const auto& [source, output] : frames) jobs.push_back(warp->submit(source.view, output.view));
    const std::jthread waiter([&] {
      for (const auto& job : jobs) {
        const StageTimes times = job->wait();
        EXPECT_GT(std::min({times.upload.ms(), times.kernel.ms(), times.download.ms()}), 0);
        EXPECT_LE(times.upload.end_ms, times.kernel.start_ms);
        EXPECT_LE(times.kernel.end_ms, times.download.start_ms);
      }
    });
  }
  const Frame alone = make_frame(format);
  for (const auto& [source, output] : frames) {
    warp->submit(source.view, alone.view)->wait();
    EXPECT_EQ(largest_difference(output.view, alone.view), 0);
  }
}

// Frames at full size take one warp a tile, and nearly all of their tiles take the quickest route.
TEST(DeviceWarp, TheTunedKernelAgreesWithTheGeneralOneOnLargeFrames) {
  SKIP_WITHOUT_GPU();
  const cuda::Stream stream = cuda::make_stream();
  for (const char* layout : {"yuv420p", "nv12", "p010", "rgb24", "rgba"}) {
    const FrameFormat format = format_of(layout, {3072, 2048});
    const Frame source = noise_frame(format);
    for (const Interpolation filter : {Interpolation::linear, Interpolation::cubic}) {
      const cuda::DeviceWarp warp(*plan_for(format, {filter}));
      const auto warped_at = [&](int misalignment) {
        const cuda::DeviceMemory from = cuda::allocate_device(frame_bytes(format) + misalignment);
        const cuda::DeviceMemory to = cuda::allocate_device(frame_bytes(format) + misalignment);
        Frame output = make_frame(format);
        cuda::copy_frame_async(source.view, frame_at(from.get() + misalignment, format), stream.get());
        warp.launch(frame_at(from.get() + misalignment, format), frame_at(to.get() + misalignment, format),
                    stream.get());
        cuda::copy_frame_async(frame_at(to.get() + misalignment, format), output.view, stream.get());
        cuda::check(cudaStreamSynchronize(stream.get()), "warp");
        return output;
      };
      EXPECT_LE(largest_difference(warped_at(0).view, warped_at(2).view) * 255 / full_scale(*format.layout), 2)
          << layout;
    }
  }
}

}  // namespace
}  // namespace undistort::test
