#include "cuda/jpeg/jpeg_codec.h"

#include <future>

#include "cuda/runtime.h"
#include "tests/support/backends.h"
#include "tests/support/frames.h"

namespace undistort::test {
namespace {

class JpegCodecs : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_GPU();
#ifdef UNDISTORT_HAS_NVJPEG
    codec = cuda::make_jpeg_codec(0, traffic_, GetParam());
#endif
    if (!codec) GTEST_SKIP() << "no nvJPEG";
  }

  static Frame device_frame(const FrameFormat& format) {
    const Buffer buffer = gpu_backend()->gpu()->allocate(frame_bytes(format));
    return {buffer, frame_at(buffer.get(), format)};
  }
  static void copy(const ConstFrameView& from, const FrameView& to) {
    cuda::copy_frame_async(from, to, cudaStreamPerThread);
    cuda::check(cudaStreamSynchronize(cudaStreamPerThread), "copy a frame");
  }

 private:
  LinkTraffic traffic_;

 protected:
  std::unique_ptr<JpegCodec> codec;
};

TEST_P(JpegCodecs, PicturesOfManyThreadsComeBackToTheirOwnersAndABadOneCostsOnlyItself) {
  const auto round_trip = [this](int number) {
    const std::array layouts = {"yuv420p", "yuv422p", "yuv444p", "gray"};
    const FrameFormat format = format_of(layouts[number % 4], {200 + number, 131 - number});
    const Frame original = make_frame(format);
    paint(original.view, [&](int c, int x, int y) { return 30 * c + 2 * number + (x + y) / 4; });
    const Frame coded = device_frame(format);
    copy(original.view, coded.view);
    const std::string file = codec->encode(coded.view, 98);
    EXPECT_EQ(file.substr(6, 4), "JFIF");

    const Frame decoded = device_frame(format);
    EXPECT_FALSE(codec->decode(file.substr(0, 100), decoded.view));
    EXPECT_FALSE(codec->decode(file, device_frame(format_of("yuv420p", {64, 64})).view));
    EXPECT_TRUE(codec->decode(file, decoded.view)) << number;
    const Frame result = make_frame(format);
    copy(decoded.view, result.view);
    EXPECT_LE(largest_difference(result.view, original.view), 3) << number;
  };
  std::vector<std::future<void>> threads(24);
  for (int number = 0; auto& thread : threads) thread = std::async(std::launch::async, round_trip, number++);
  for (auto& thread : threads) thread.get();
}

INSTANTIATE_TEST_SUITE_P(, JpegCodecs, testing::Bool(),
                         [](const auto& engines) { return engines.param ? "InEngines" : "InKernels"; });

}  // namespace
}  // namespace undistort::test
