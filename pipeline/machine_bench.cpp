#include "pipeline/machine_bench.h"

#include <spdlog/fmt/fmt.h>

#include <cmath>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>
#include <random>

#include "pipeline/engine.h"
#include "pipeline/output_file.h"
#include "pipeline/undistort_file.h"
#include "warp/cpu/cpu_backend.h"
#include "warp/error.h"
#include "warp/plan.h"
#include "warp/stopwatch.h"
#include "warp/throughput.h"

#ifdef UNDISTORT_HAS_CUDA
#include "cuda/device_warp.h"
#include "cuda/measure.h"
#endif

namespace undistort {
namespace {

constexpr double seconds_per_stage = 0.5;

class ScratchFolder {
 public:
  ScratchFolder() {
    std::string name = std::filesystem::temp_directory_path() / "undistort-bench-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) fail_to_write(name, errno);
    path_ = name;
  }
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  std::filesystem::path operator/(const char* name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

std::string wide_lens_yaml(Size size) {
  return fmt::format(
      "image_width: {}\nimage_height: {}\ndistortion_model: plumb_bob\n"
      "camera_matrix: {{rows: 3, cols: 3, data: [{f}, 0, {}, 0, {f}, {}, 0, 0, 1]}}\n"
      "distortion_coefficients: {{rows: 1, cols: 5, data: [-0.28, 0.09, 0, 0, -0.012]}}\n",
      size.width, size.height, (size.width - 1) / 2.0, (size.height - 1) / 2.0,
      fmt::arg("f", 0.62 * std::max(size.width, size.height)));
}

// Waves with a little grain, which cost a codec about what footage does.
Frame textured_frame(const FrameFormat& format) {
  Frame frame = make_frame(format);
  std::minstd_rand grain;
  for (int p = 0; p < 3; ++p) {
    const Size extent = format.layout->plane_extent(p, format.size);
    for (int y = 0; y < extent.height; ++y) {
      for (int x = 0; x < extent.width; ++x) {
        const float wave = std::sin(0.03F * x + 3 * std::sin(0.02F * y + p));
        frame.view.planes[p].row(y)[x] = static_cast<std::uint8_t>(120 + 70 * wave + grain() % 8);
      }
    }
  }
  return frame;
}

// Each frame is the picture scrolled up a little further.
void write_scrolling_clip(const std::filesystem::path& path, const ConstFrameView& picture, int frames) {
  std::ofstream clip(path, std::ios::binary);
  clip << fmt::format("YUV4MPEG2 W{} H{} F30:1 Ip C420mpeg2\n", picture.format.size.width, picture.format.size.height);
  for (int frame = 0; frame < frames; ++frame) {
    clip << "FRAME\n";
    for (int p = 0; p < 3; ++p) {
      const Size extent = picture.format.layout->plane_extent(p, picture.format.size);
      for (int y = 0; y < extent.height; ++y) {
        const std::uint8_t* row = picture.planes[p].row((y + frame * (p == 0 ? 2 : 1)) % extent.height);
        clip.write(reinterpret_cast<const char*>(row), extent.width);
      }
    }
  }
  if (!clip.flush()) fail_to_write(path, errno);
}

StageRate measure_cpu_warp(const std::shared_ptr<const WarpPlan>& plan, const Frame& picture,
                           const std::shared_ptr<ThreadPool>& pool) {
  const auto backend = make_cpu_backend(pool);
  const Throughput warp =
      measure_throughput(*backend, *backend->prepare(plan), picture.view, plan->output, seconds_per_stage);

  const std::array frames = {make_frame(plan->source), make_frame(plan->source), make_frame(plan->source),
                             make_frame(plan->source)};
  const std::size_t share = frame_bytes(plan->source) / pool->thread_count();
  std::size_t turn = 0;
  const double copy_seconds = median_seconds(21, [&] {
    ++turn;
    pool->for_each(pool->thread_count(), [&](int k) {
      std::memcpy(frames[turn % 4].buffer.get() + k * share, frames[(turn + 2) % 4].buffer.get() + k * share, share);
    });
  });
  return {"cpu_warp", warp.frames_per_second, "memory copy", 1 / copy_seconds};
}

#ifdef UNDISTORT_HAS_CUDA
void measure_gpu_stages(Backend& backend, const std::shared_ptr<const WarpPlan>& plan, const Frame& picture,
                        std::vector<StageRate>& stages) {
  const Throughput ours =
      measure_throughput(backend, *backend.prepare(plan), picture.view, plan->output, seconds_per_stage);
  const cuda::LinkRates link = cuda::measure_link(frame_bytes(plan->source));
  const cuda::RotatingFrames frames(picture.view, plan->output);
  const cuda::DeviceWarp kernels(*plan);
  const double kernel_us = frames.microseconds(std::bind_front(&cuda::DeviceWarp::launch, &kernels));
  if (ours.upload_ms > 0) stages.push_back({"upload", 1000 / ours.upload_ms, "link, one way", link.upload});
  stages.push_back({"kernel", 1e6 / kernel_us, "GPU memory copy", 1e6 / frames.copy_microseconds()});
  if (ours.download_ms > 0) stages.push_back({"download", 1000 / ours.download_ms, "link, one way", link.download});
  stages.push_back({"host_to_host", ours.frames_per_second, "link, both ways", link.both_ways});
}
#endif

void measure_codecs(const ScratchFolder& folder, const Frame& picture, FileSettings settings,
                    std::vector<StageRate>& stages) {
  constexpr int frames = 30;
  write_scrolling_clip(folder / "raw.y4m", picture.view, frames);
  settings.routes = {{folder / "raw.y4m", folder / "coded.mp4"}};
  settings.encode.codec = "libx264";
  const RunStats encoding = undistort_file(settings).stats;
  settings.routes = {{folder / "coded.mp4", "null"}};
  settings.encode = {};
  stages.push_back({"h264_decode", 1000 / undistort_file(settings).stats.stage_ms.capture});
  stages.push_back({"h264_encode", 1000 / encoding.stage_ms.encode});
}

}  // namespace

MachineReport measure_machine(Size size, const EngineSettings& engine) {
  const auto backend = make_backend(engine);
  const ScratchFolder folder;
  const GeometrySettings geometry{.calibration = folder / "lens.yaml"};
  write_whole_file(geometry.calibration, wide_lens_yaml(size), geometry.calibration);

  const FrameFormat format{.layout = &pixel_layout("yuv420p"), .size = size};
  const auto pool = std::make_shared<ThreadPool>(engine.threads);
  const auto plan = std::make_shared<const WarpPlan>(
      make_plan(Corrector(geometry).fit({size}).mappings, format, format, engine.sampling, *pool));
  const Frame picture = textured_frame(format);

  MachineReport report{size, backend->name(), backend->device()};
#ifdef UNDISTORT_HAS_CUDA
  if (backend->name() == "cuda") measure_gpu_stages(*backend, plan, picture, report.stages);
#endif
  report.stages.push_back(measure_cpu_warp(plan, picture, pool));
  measure_codecs(folder, picture, {{.geometry = geometry, .engine = engine}}, report.stages);
  return report;
}

std::string machine_report_text(const MachineReport& report) {
  std::string text = fmt::format("{} 4:2:0 frames a second, on {}\n", to_string(report.size), report.device);
  for (const StageRate& stage : report.stages) {
    text += fmt::format("  {:<14}{:>9.0f}", stage.name, stage.fps);
    if (!stage.limit.empty()) {
      text +=
          fmt::format("  {:3.0f} % of {:.0f} ({})", 100 * stage.fps / stage.limit_fps, stage.limit_fps, stage.limit);
    }
    text += '\n';
  }
  return text;
}

std::string machine_report_json(const MachineReport& report) {
  nlohmann::ordered_json json = {{"backend", report.backend},
                                 {"device", report.device},
                                 {"width", report.size.width},
                                 {"height", report.size.height}};
  for (const StageRate& stage : report.stages) {
    nlohmann::ordered_json& entry = json["stages"][stage.name] = {{"fps", stage.fps}};
    if (!stage.limit.empty()) entry.update({{"limit", stage.limit}, {"limit_fps", stage.limit_fps}});
  }
  return json.dump(2) + '\n';
}

}  // namespace undistort
