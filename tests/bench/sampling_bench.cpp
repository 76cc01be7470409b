// sampling_bench [PICTURE.pgm]: what anti-aliasing gains, and what it and conversions cost on each backend.
// The picture shows a zone plate shrunk by cv::remap and by us.

#include <cstdio>
#include <fstream>
#include <opencv2/imgproc.hpp>

#include "pipeline/engine.h"
#include "tests/support/opencv_views.h"
#include "tests/support/zone_plate.h"
#include "warp/plan.h"
#include "warp/throughput.h"

namespace undistort::test {
namespace {

std::unique_ptr<Warp> prepare(Backend& backend, const MappingPtr& mapping, const FrameFormat& source,
                              const FrameFormat& output, const Sampling& sampling) {
  ThreadPool pool;
  return backend.prepare(std::make_shared<const WarpPlan>(make_plan({&mapping, 1}, source, output, sampling, pool)));
}

void compare_zone_plates(Backend& backend, const char* picture_path) {
  const Frame plate = ZonePlate::picture();
  const Frame reference = ZonePlate::reference();
  const Frame ours = make_frame(reference.view.format);
  prepare(backend, ZonePlate::view(), plate.view.format, ours.view.format, {})->submit(plate.view, ours.view)->wait();
  cv::Mat theirs;
  cv::remap(mat_of(plate.view), theirs, dense_map(*ZonePlate::view()), {}, cv::INTER_CUBIC, cv::BORDER_REPLICATE);
  std::printf("Zone plate shrunk 3x, cubic, PSNR against supersampling: ours %.1f dB, cv::remap %.1f dB\n",
              cv::PSNR(mat_of(ours.view), mat_of(reference.view)), cv::PSNR(theirs, mat_of(reference.view)));
  if (picture_path == nullptr) return;

  cv::Mat both;
  cv::hconcat(std::vector{theirs, cv::Mat(theirs.rows, 8, CV_8U, cv::Scalar(255)), mat_of(ours.view)}, both);
  std::ofstream file(picture_path, std::ios::binary);
  file << "P5 " << both.cols << ' ' << both.rows << " 255\n";
  file.write(both.ptr<char>(), static_cast<std::streamsize>(both.total()));
}

void time_features(Backend& best, Backend& cpu) {
  struct Feature {
    const char* name;
    MappingPtr mapping;
    const char* from;
    const char* to;
    bool antialias = true;
  };
  const Size size{3072, 2048};
  std::printf("| 3072x2048, cubic | %s, ms | %s, ms |\n|---|--:|--:|\n", best.device().c_str(), cpu.device().c_str());
  for (const Feature& feature :
       {Feature{"mild lens, 4:2:0", mild_lens(size), "yuv420p", "yuv420p"},
        {"fisheye, no antialias", strong_fisheye(size), "yuv420p", "yuv420p", false},
        {"fisheye", strong_fisheye(size), "yuv420p", "yuv420p"},
        {"4:2:0 shrunk 3x", scaling(size, {1024, 682}), "yuv420p", "yuv420p"},
        {"RGB shrunk 3x", scaling(size, {1024, 682}), "rgb24", "rgb24"},
        {"YUYV", mild_lens(size), "yuyv422", "yuyv422"},
        {"NV12 to planar 4:2:0", mild_lens(size), "nv12", "yuv420p"},
        {"NV12 to packed RGB", mild_lens(size), "nv12", "rgb24"},
        {"NV12 to planar float RGB at 640x426", scaling(size, {640, 426}), "nv12", "rgbpf32"}}) {
    const Frame source = noise_frame(format_of(feature.from, size));
    const FrameFormat output = format_of(feature.to, feature.mapping->output_size());
    const auto kernel_ms = [&](Backend& backend) {
      const auto warp = prepare(backend, feature.mapping, source.view.format, output, {.antialias = feature.antialias});
      return measure_throughput(backend, *warp, source.view, output, 0.2).kernel_ms;
    };
    std::printf("| %s | %.3f | %.1f |\n", feature.name, kernel_ms(best), kernel_ms(cpu));
  }
}

}  // namespace
}  // namespace undistort::test

int main(int argc, char** argv) try {
  using namespace undistort;
  const auto best = make_backend({});
  test::compare_zone_plates(*best, argc > 1 ? argv[1] : nullptr);
  test::time_features(*best, *make_backend({.backend = BackendChoice::cpu, .threads = 2}));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
