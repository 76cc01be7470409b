// cpu_kernels_bench [PATTERN [THREADS [INSTRUCTION_SET]]]: the CPU backend beside cv::remap with its best type of map.

#include <opencv2/imgproc.hpp>

#include "tests/bench/kernel_cases.h"
#include "tests/support/opencv_views.h"
#include "warp/cpu/cpu_backend.h"
#include "warp/cpu/tile_row.h"
#include "warp/stopwatch.h"

namespace undistort::test {
namespace {

struct OpenCvMap {
  cv::Mat first;
  cv::Mat second;
};

// Interleaved floats, separate floats and fixed point.
std::array<OpenCvMap, 3> map_types(const std::vector<float>& positions, int rows, bool nearest) {
  const cv::Mat pairs = cv::Mat(positions).reshape(2, rows);
  std::array<OpenCvMap, 3> maps{OpenCvMap{pairs}};
  cv::convertMaps(pairs, {}, maps[1].first, maps[1].second, CV_32FC1);
  cv::convertMaps(pairs, {}, maps[2].first, maps[2].second, CV_16SC2, nearest);
  return maps;
}

void compare(const KernelCase& test, const std::shared_ptr<ThreadPool>& pool) {
  const FrameFormat& format = test.source.view.format;
  // Enough frames that none is found in the processor's own caches.
  std::vector<std::pair<Frame, Frame>> frames(std::clamp<std::size_t>((64 << 20) / frame_bytes(format), 2, 32));
  for (auto& [source, output] : frames) {
    source = make_frame(format);
    output = make_frame(format);
    copy_frame(test.source.view, source.view);
  }
  std::size_t turn = 0;
  const auto milliseconds = [&](const auto& work) {
    const auto once = [&] {
      const auto& pair = frames[turn++ % frames.size()];
      work(pair.first.view, pair.second.view);
    };
    const double first = seconds_for(once);
    return 1000 * (first > 0.25 ? first : median_seconds(std::clamp(static_cast<int>(0.15 / first), 3, 101), once));
  };

  const auto backend = make_cpu_backend(pool);
  const auto warp = backend->prepare(test.plan(*pool));
  const double ours =
      milliseconds([&](const FrameView& source, const FrameView& output) { warp->submit(source, output); });

  // OpenCV's Lanczos has four lobes; it has none with three.
  constexpr int filters[] = {cv::INTER_NEAREST, cv::INTER_LINEAR, cv::INTER_CUBIC, cv::INTER_LANCZOS4};
  const bool nearest = test.filter == Interpolation::nearest;
  const auto full = map_types(test.scene.dense_maps[0], format.size.height, nearest);
  const auto half = map_types(test.scene.dense_maps[1], (format.size.height + 1) / 2, nearest);
  double theirs = INFINITY;
  for (std::size_t type = 0; type < full.size(); ++type) {
    theirs = std::min(theirs, milliseconds([&](const FrameView& source, const FrameView& output) {
                        for (int p = 0; p < format.layout->plane_count(); ++p) {
                          const OpenCvMap& map = (p > 0 && format.layout->chroma_shift_x == 1 ? half : full)[type];
                          cv::remap(mat_of(source, p), mat_of(output, p), map.first, map.second,
                                    filters[static_cast<int>(test.filter)]);
                        }
                      }));
  }
  std::printf("| %s | %.2f | %.2f | %.2f |\n", test.name.c_str(), ours, theirs, theirs / ours);
}

}  // namespace
}  // namespace undistort::test

int main(int argc, char** argv) try {
  using namespace undistort;
  const auto pool = std::make_shared<ThreadPool>(argc > 2 ? std::stoi(argv[2]) : 1);
  cv::setNumThreads(pool->thread_count());
  use_simd_target(argc > 3 ? argv[3] : "");
  std::printf("| %s | ours, ms | OpenCV %s, ms | ratio |\n|---|--:|--:|--:|\n",
              make_cpu_backend(pool)->device().c_str(), CV_VERSION);
  test::for_each_kernel_case(argc > 1 ? argv[1] : "", [&](const test::KernelCase& one) { test::compare(one, pool); });
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
