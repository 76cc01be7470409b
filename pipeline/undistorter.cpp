#include "pipeline/undistorter.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <mutex>

#include "config/points.h"
#include "pipeline/engine.h"
#include "pipeline/recent_cache.h"
#include "warp/gpu.h"
#include "warp/map/positions.h"
#include "warp/plan.h"
#include "warp/view/camera_mapping.h"

namespace undistort {
namespace {

// Keeps its warp alive, should that leave the cache.
class HeldJob : public Job {
 public:
  HeldJob(std::shared_ptr<Warp> warp, std::unique_ptr<Job> job) : warp_(std::move(warp)), job_(std::move(job)) {}
  StageTimes wait() override { return job_->wait(); }
  void finish() override { job_->finish(); }

 private:
  std::shared_ptr<Warp> warp_;
  std::unique_ptr<Job> job_;
};

void check_planes(const ConstFrameView& frame) {
  const PixelLayout* layout = frame.format.layout;
  if (layout == nullptr) throw UsageError("a frame has no pixel layout");
  for (int p = 0; p < layout->plane_count(); ++p) {
    const ConstPlaneView& plane = frame.planes[p];
    if (plane.data == nullptr || std::abs(plane.pitch) < layout->plane_extent(p, frame.format.size).width) {
      throw UsageError(fmt::format("plane {} of a {} {} frame is missing or has too small a pitch", p,
                                   to_string(frame.format.size), layout->name));
    }
    if ((reinterpret_cast<std::uintptr_t>(plane.data) | plane.pitch) % layout->sample_bytes() != 0) {
      throw UsageError(fmt::format("plane {} of a {} frame is not aligned to its samples", p, layout->name));
    }
  }
}

void check_frames(const ConstFrameView& source, const FrameView& output) {
  check_planes(source);
  check_planes(output);
  if (source.planes[0].data == output.planes[0].data) throw UsageError("a frame cannot be corrected in place");
}

void move_points(const Eye& eye, std::span<Point> points, int threads) {
  constexpr std::size_t fewest_for_threads = 1 << 15;
  std::vector<Vec2> moving(points.size());
  std::ranges::transform(points, moving.begin(), [](Point point) { return Vec2{point.x, point.y}; });
  ThreadPool pool(points.size() < fewest_for_threads ? 1 : threads);
  map_points(eye, moving, pool);
  std::ranges::transform(moving, points.begin(), [](Vec2 point) { return Point{point.x, point.y}; });
}

}  // namespace

struct Undistorter::State {
  State(Corrector given_corrector, const EngineSettings& given_engine, std::shared_ptr<Backend> given_backend)
      : corrector(std::move(given_corrector)), engine(given_engine), backend(std::move(given_backend)) {}

  // Call these with the mutex held.
  Correction correction(Size source) {
    return corrections.get(source, [&] {
      if (std::min(source.width, source.height) < 1 || std::max(source.width, source.height) > max_frame_side) {
        throw UsageError(fmt::format("a frame is {}, but sides run from 1 to {}", to_string(source), max_frame_side));
      }
      if (!held) return corrector.fit({source});
      return source == held->size ? corrector.fit(*held) : corrector.refit(*held, {source, held->quarter_turns});
    });
  }
  std::shared_ptr<Warp> warp(const FrameFormat& source, const FrameFormat& output) {
    for (const auto& [formats, kept] : kept_warps) {
      if (formats.first == source && formats.second == output) return kept;
    }
    return warps.get({source, output}, [&] {
      ThreadPool pool(engine.threads);
      return backend->prepare(std::make_shared<const WarpPlan>(
          make_plan(correction(source.size).mappings, source, output, engine.sampling, pool)));
    });
  }

  // These take the mutex.
  Warp& kept_warp(const FrameFormat& source, const FrameFormat& output) {
    const std::lock_guard lock(mutex);
    const std::shared_ptr<Warp> found = warp(source, output);
    if (std::ranges::count(kept_warps, found, &KeptWarp::second) == 0) kept_warps.push_back({{source, output}, found});
    return *found;
  }
  Eye eye(std::optional<Size> source) {
    const std::lock_guard lock(mutex);
    return eyes.get(source, [&] { return corrector.eye(source); });
  }

  using KeptWarp = std::pair<std::pair<FrameFormat, FrameFormat>, std::shared_ptr<Warp>>;

  const Corrector corrector;
  const EngineSettings engine;
  const std::shared_ptr<Backend> backend;

  std::mutex mutex;
  std::optional<FrameShape> held;
  RecentCache<Size, Correction> corrections;
  RecentCache<std::pair<FrameFormat, FrameFormat>, std::shared_ptr<Warp>> warps;
  std::vector<KeptWarp> kept_warps;  // A captured graph may point into their maps.
  RecentCache<std::optional<Size>, Eye> eyes;
};

Undistorter::Undistorter(const GeometrySettings& geometry, const EngineSettings& engine) {
  Corrector corrector(geometry);  // First, so that a bad calibration is refused before a GPU is started.
  state_ = std::make_unique<State>(std::move(corrector), engine, make_backend(engine));
}

Undistorter::Undistorter(Corrector corrector, const EngineSettings& engine, std::shared_ptr<Backend> backend)
    : state_(std::make_unique<State>(std::move(corrector), engine, std::move(backend))) {}

Undistorter::~Undistorter() = default;
Undistorter::Undistorter(Undistorter&&) noexcept = default;
Undistorter& Undistorter::operator=(Undistorter&&) noexcept = default;

const Corrector& Undistorter::corrector() const { return state_->corrector; }
Backend& Undistorter::backend() const { return *state_->backend; }

void Undistorter::hold_view(FrameShape first) {
  const std::lock_guard lock(state_->mutex);
  if (state_->held == first) return;
  state_->held = first;
  state_->corrections.clear();
  state_->warps.clear();
}

Correction Undistorter::correction(Size source) {
  const std::lock_guard lock(state_->mutex);
  return state_->correction(source);
}

FrameFormat Undistorter::output_format(const FrameFormat& source) {
  FrameFormat output = source;
  output.size = output_size(source.size);
  return output;
}

bool Undistorter::uses_gpu() const { return state_->backend->gpu() != nullptr; }

std::optional<Size> Undistorter::calibrated_size() const { return state_->corrector.natural_size(); }

Size Undistorter::output_size(Size source) { return correction(source).output_size(); }

std::optional<std::array<double, 9>> Undistorter::camera_matrix(Size source) {
  return correction(source).camera_matrix;
}

Buffer Undistorter::register_memory(void* data, std::size_t bytes) {
  Gpu* gpu = state_->backend->gpu();
  return gpu != nullptr ? gpu->pin(data, bytes) : Buffer(static_cast<std::uint8_t*>(data), [](std::uint8_t*) {});
}

void Undistorter::to_output(std::span<Point> points, std::optional<Size> source) {
  move_points(reversed(state_->eye(source)), points, state_->engine.threads);
}

void Undistorter::to_source(std::span<Point> points, std::optional<Size> source) {
  move_points(state_->eye(source), points, state_->engine.threads);
}

Buffer Undistorter::allocate(std::size_t bytes) { return state_->backend->allocate(bytes); }

Frame Undistorter::allocate(const FrameFormat& format) { return ring_frame(*state_->backend, format); }

std::unique_ptr<Job> Undistorter::submit(const ConstFrameView& source, const FrameView& output) {
  check_frames(source, output);
  std::unique_lock lock(state_->mutex);
  const std::shared_ptr<Warp> warp = state_->warp(source.format, output.format);
  lock.unlock();
  return std::make_unique<HeldJob>(warp, warp->submit(source, output));
}

void Undistorter::process(const ConstFrameView& source, const FrameView& output) { submit(source, output)->finish(); }

Frame Undistorter::process(const ConstFrameView& source) {
  check_planes(source);
  Frame output = allocate(output_format(source.format));
  process(source, output.view);
  return output;
}

void Undistorter::prepare(const FrameFormat& source, const FrameFormat& output) { state_->kept_warp(source, output); }

void Undistorter::enqueue(const ConstFrameView& source, const FrameView& output, void* stream,
                          const FrameStack& stack) {
  check_frames(source, output);
  if (stack.source_stride % source.format.layout->sample_bytes() != 0 ||
      stack.output_stride % output.format.layout->sample_bytes() != 0) {
    throw UsageError("the frames of a stack are not aligned to their samples");
  }
  state_->kept_warp(source.format, output.format).enqueue(source, output, stream, stack);
}

Frame Undistorter::valid_mask(Size source) {
  const Size size = correction(source).output_size();
  const std::vector<float> positions = source_positions(source);
  Frame mask = make_frame({.layout = &pixel_layout("gray"), .size = size});
  const float* position = positions.data();
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x, position += 2) mask.view.planes[0].row(y)[x] = *position >= 0 ? 255 : 0;
  }
  return mask;
}

std::vector<float> Undistorter::source_positions(Size source) {
  ThreadPool pool(state_->engine.threads);
  return frame_positions(correction(source).mappings, pool);
}

}  // namespace undistort
