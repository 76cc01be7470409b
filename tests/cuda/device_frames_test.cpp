#include <gmock/gmock.h>

#include "cuda/runtime.h"
#include "tests/support/backends.h"
#include "tests/support/frames.h"
#include "undistort/undistort.h"

namespace undistort::test {
namespace {

class DeviceFrames : public testing::Test {
 protected:
  void SetUp() override { SKIP_WITHOUT_GPU(); }

  static Undistorter engine_for(Size size, Transfer transfer = Transfer::copy, std::size_t pinned = 1 << 30) {
    const double width = size.width;
    // The full view has fill, and parts that shrink.
    const Intrinsics lens{
        {0.7 * width, 0, width / 2, 0, 0.7 * width, size.height / 2.0, 0, 0, 1}, {-0.25, 0.06, 0, 0}, size};
    return Undistorter({.intrinsics = lens, .view = {.framing = Framing::full}},
                       {.backend = BackendChoice::cuda, .pinned_memory = pinned, .transfer = transfer});
  }
  static Frame noise(const FrameFormat& format, int seed) {
    Frame frame = make_frame(format);
    paint_noise(frame.view, seed);
    return frame;
  }
  static FrameView on_device(std::uint8_t* data, const FrameFormat& format) {
    FrameView view = packed_frame_at(data, format);
    view.memory = Memory::device;
    return view;
  }
  void copy(const ConstFrameView& from, const FrameView& to) const {
    cuda::copy_frame_async(from, to, stream());
    cuda::check(cudaStreamSynchronize(stream()), "copy");
  }
  Frame downloaded(const FrameView& device) const {
    Frame frame = make_frame(device.format);
    copy(device, frame.view);
    return frame;
  }
  cudaStream_t stream() const {
    if (!stream_) stream_ = cuda::make_stream();
    return stream_.get();
  }

 private:
  mutable cuda::Stream stream_;
};

TEST_F(DeviceFrames, AnAllocationPastTheGpusMemoryIsToldFromOtherFailures) {
  EXPECT_THROW(cuda::allocate_device(std::size_t{1} << 42), GpuMemoryFull);
  EXPECT_NE(cuda::allocate_device(1), nullptr);
}

TEST_F(DeviceFrames, EveryWayOfHostMemoryGivesTheSamePixels) {
  for (const Size size : {Size{160, 120}, Size{1280, 960}}) {
    Undistorter unpinned = engine_for(size, Transfer::automatic, 0);
    for (const Transfer transfer : {Transfer::automatic, Transfer::copy, Transfer::mapped}) {
      Undistorter engine = engine_for(size, transfer);
      for (const char* layout : {"rgb24", "yuv420p", "yuyv422", "grayf32"}) {
        const Frame pageable = noise(format_of(layout, size), 3);
        const Frame expected = unpinned.process(pageable.view);
        const Frame pinned = engine.allocate(pageable.view.format);
        copy_frame(pageable.view, pinned.view);
        for (const Frame& source : {pageable, pinned}) {
          for (const Frame& output : {noise(expected.view.format, 4), engine.allocate(expected.view.format)}) {
            paint_noise(output.view, 5);
            const StageTimes times = engine.submit(source.view, output.view)->wait();
            EXPECT_EQ(largest_difference(output.view, expected.view), 0) << layout << size.width;
            const bool is_small = size.width < 200 && std::string_view(layout) != "yuyv422";
            EXPECT_EQ(times.upload.ms() == 0,
                      transfer == Transfer::mapped || (transfer == Transfer::automatic && is_small));
          }
        }
        // A job that nobody waits for completes too.
        const Frame unattended = make_frame(expected.view.format);
        std::ignore = engine.submit(pageable.view, unattended.view);
        EXPECT_EQ(largest_difference(unattended.view, expected.view), 0);
      }
    }
  }
}

TEST_F(DeviceFrames, AStackIsItsFramesOneByOne) {
  for (const Size size : {Size{320, 240}, Size{333, 251}}) {
    Undistorter engine = engine_for(size);
    for (const char* layout : {"gray", "rgb24", "ya8", "yaf32", "nv12", "gbrp16"}) {
      const FrameFormat format = format_of(layout, size);
      const auto stride = static_cast<std::ptrdiff_t>(packed_frame_bytes(format));
      const cuda::DeviceMemory sources = cuda::allocate_device(3 * stride);
      const cuda::DeviceMemory outputs = cuda::allocate_device(5 * stride);
      for (int k = 0; k < 3; ++k) copy(noise(format, k).view, on_device(sources.get() + k * stride, format));
      engine.enqueue(on_device(sources.get(), format), on_device(outputs.get(), format), stream(),
                     {3, stride, 2 * stride});
      const cuda::DeviceMemory single = cuda::allocate_device(stride);
      for (int k = 0; k < 3; ++k) {
        engine.enqueue(on_device(sources.get() + k * stride, format), on_device(single.get(), format), stream());
        const Frame got = downloaded(on_device(outputs.get() + 2 * k * stride, format));
        EXPECT_EQ(largest_difference(got.view, downloaded(on_device(single.get(), format)).view), 0) << layout << k;
      }
    }
  }
}

TEST_F(DeviceFrames, RowsThatAreAlignedOnlyToWordsGiveTheSamePixels) {
  for (const Size size : {Size{332, 250}, Size{1096, 700}}) {
    Undistorter engine = engine_for(size);
    for (const char* layout : {"gray", "rgb24", "ya8", "gray16", "rgb48", "nv12", "gbrp", "gbrpf32", "rgbf32"}) {
      const Frame frame = noise(format_of(layout, size), 1);
      const FrameFormat& format = frame.view.format;
      const cuda::DeviceMemory source = cuda::allocate_device(4 + packed_frame_bytes(format));
      const cuda::DeviceMemory output = cuda::allocate_device(4 + packed_frame_bytes(format));
      copy(frame.view, on_device(source.get() + 4, format));
      engine.enqueue(on_device(source.get() + 4, format), on_device(output.get() + 4, format), stream());
      EXPECT_EQ(
          largest_difference(downloaded(on_device(output.get() + 4, format)).view, engine.process(frame.view).view), 0)
          << layout;
    }
  }
}

TEST_F(DeviceFrames, DepthOnTheDeviceIsMeasuredAlongATurnedAxisAsOnTheCpu) {
  const GeometrySettings turned{.intrinsics = {{{220, 0, 160, 0, 220, 120, 0, 0, 1}, {-0.25, 0.06, 0, 0}}},
                                .view = {.direction = {10, -5, 0}}};
  const Sampling depth{.content = Content::depth};
  Undistorter gpu(turned, {.sampling = depth, .backend = BackendChoice::cuda});
  Undistorter cpu(turned, {.sampling = depth, .backend = BackendChoice::cpu});
  for (const char* layout : {"gray16", "grayf32"}) {
    const Frame wall = make_frame(format_of(layout, {320, 240}));
    paint(wall.view, [](int, int, int) { return 2000; });
    const FrameFormat& format = wall.view.format;
    const cuda::DeviceMemory source = cuda::allocate_device(packed_frame_bytes(format));
    const cuda::DeviceMemory output = cuda::allocate_device(packed_frame_bytes(format));
    copy(wall.view, on_device(source.get(), format));
    gpu.enqueue(on_device(source.get(), format), on_device(output.get(), format), stream());
    const Frame expected = cpu.process(wall.view);
    EXPECT_GT(largest_difference(expected.view, wall.view), 100);
    EXPECT_EQ(largest_difference(downloaded(on_device(output.get(), format)).view, expected.view), 0) << layout;
  }
}

TEST_F(DeviceFrames, ACapturedGraphCorrectsNewFramesAfterOtherMapsHaveComeAndGone) {
  const FrameFormat format = format_of("rgb24", {320, 240});
  Undistorter engine = engine_for(format.size);
  const cuda::DeviceMemory source = cuda::allocate_device(packed_frame_bytes(format));
  const cuda::DeviceMemory output = cuda::allocate_device(packed_frame_bytes(format));
  // Any wait or allocation fails a global capture. The first frame builds its map beside it.
  ASSERT_EQ(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeGlobal), cudaSuccess);
  for (int k = 0; k < 2; ++k)
    engine.enqueue(on_device(source.get(), format), on_device(output.get(), format), stream());
  cudaGraph_t graph = nullptr;
  ASSERT_EQ(cudaStreamEndCapture(stream(), &graph), cudaSuccess);
  cudaGraphExec_t runnable = nullptr;
  ASSERT_EQ(cudaGraphInstantiate(&runnable, graph), cudaSuccess);

  for (int k = 2; k < 14; ++k) engine.process(noise(format_of("gray", {40 * k, 30 * k}), k).view);
  for (int seed = 0; seed < 2; ++seed) {
    const Frame frame = noise(format, seed);
    copy(frame.view, on_device(source.get(), format));
    ASSERT_EQ(cudaGraphLaunch(runnable, stream()), cudaSuccess);
    EXPECT_EQ(largest_difference(downloaded(on_device(output.get(), format)).view, engine.process(frame.view).view), 0);
  }
  cudaGraphExecDestroy(runnable);
  cudaGraphDestroy(graph);
}

TEST_F(DeviceFrames, APointerThatTheGpuCannotReadIsRefusedAndHarmsNothing) {
  const FrameFormat format = format_of("gray", {320, 240});
  Undistorter engine = engine_for(format.size);
  const Frame host = noise(format, 1);
  const cuda::DeviceMemory output = cuda::allocate_device(packed_frame_bytes(format));
  EXPECT_THROW(engine.enqueue(on_device(host.buffer.get(), format), on_device(output.get(), format), stream()),
               UsageError);
  EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
}

}  // namespace
}  // namespace undistort::test
