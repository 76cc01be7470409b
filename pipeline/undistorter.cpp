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

 private:
  std::shared_ptr<Warp> warp_;
  std::unique_ptr<Job> job_;
};

void check_planes(const ConstFrameView& frame) {
  const PixelLayout* layout = frame.format.layout;
  check_format(frame.format);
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

// Regions of one picture that lie side by side have rows that alternate, and share no byte.
bool first_planes_overlap(const ConstFrameView& a, const ConstFrameView& b) {
  const auto extent = [](const ConstFrameView& frame) {
    return frame.format.layout->plane_extent(0, frame.format.size);
  };
  const auto span = [&](const ConstFrameView& frame) {
    const std::uint8_t* last_row = frame.planes[0].row(extent(frame).height - 1);
    const auto [low, high] = std::minmax(frame.planes[0].data, last_row);
    return std::pair(reinterpret_cast<std::intptr_t>(low), reinterpret_cast<std::intptr_t>(high) + extent(frame).width);
  };
  if (span(a).first >= span(b).second || span(b).first >= span(a).second) return false;
  const std::ptrdiff_t pitch = std::abs(a.planes[0].pitch);
  if (pitch != std::abs(b.planes[0].pitch)) return true;
  const std::ptrdiff_t column = ((span(b).first - span(a).first) % pitch + pitch) % pitch;
  return column < extent(a).width || column + extent(b).width > pitch;
}

void check_frames(const ConstFrameView& source, const FrameView& output) {
  check_planes(source);
  check_planes(output);
  if (first_planes_overlap(source, output))
    throw UsageError("a frame cannot be corrected in place, nor into one that overlaps it");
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
  // All that tells one of an engine's warps from another.
  struct WarpKey {
    FrameFormat source;
    FrameFormat output;
    Interpolation filter;
    bool operator==(const WarpKey&) const = default;
  };

  State(Corrector given_corrector, const EngineSettings& given_engine, std::shared_ptr<Backend> given_backend)
      : corrector(std::move(given_corrector)), engine(given_engine), backend(std::move(given_backend)) {}

  // Call this with the mutex held.
  Correction correction(Size source) {
    return corrections.get(source, [&] {
      check_frame_sides(source);
      if (!held) return corrector.fit({source});
      return source == held->size ? corrector.fit(*held)
                                  : corrector.refit(*held, {source, held->quarter_turns, held->mirrored});
    });
  }

  // These take the mutexes. A kept warp is found without waiting for another to be built, and evicts none.
  std::shared_ptr<Warp> warp(const FrameFormat& source, const FrameFormat& output, bool keep) {
    return warp({source, output, engine.sampling.filter()}, keep);
  }
  std::shared_ptr<Warp> warp(const WarpKey& key, bool keep) {
    if (std::shared_ptr<Warp> found = kept_warp(key)) return found;
    const auto build = [&]() -> std::shared_ptr<Warp> {
      ThreadPool pool(engine.threads);
      Sampling sampling = engine.sampling;
      sampling.interpolation = key.filter;
      return backend->prepare(std::make_shared<const WarpPlan>(
          make_plan(correction(key.source.size).mappings, key.source, key.output, sampling, pool)));
    };
    const std::lock_guard lock(mutex);
    if (!keep) return warps.get(key, build);
    const std::shared_ptr<Warp> built = warps.contains(key) ? warps.get(key, build) : build();
    const std::lock_guard keeping(kept_mutex);
    return kept_warps.emplace_back(key, built).second;
  }
  std::shared_ptr<Warp> kept_warp(const WarpKey& key) {
    const std::lock_guard lock(kept_mutex);
    const auto found = std::ranges::find(kept_warps, key, &KeptWarp::first);
    return found != kept_warps.end() ? found->second : nullptr;
  }
  Eye eye(std::optional<Size> source) {
    const std::lock_guard lock(mutex);
    return eyes.get(source, [&] { return corrector.eye(source); });
  }

  using KeptWarp = std::pair<WarpKey, std::shared_ptr<Warp>>;

  const Corrector corrector;
  const EngineSettings engine;
  const std::shared_ptr<Backend> backend;

  std::mutex mutex;
  std::optional<FrameShape> held;
  RecentCache<Size, Correction> corrections;
  RecentCache<WarpKey, std::shared_ptr<Warp>> warps;
  RecentCache<std::optional<Size>, Eye> eyes;

  std::mutex kept_mutex;
  std::vector<KeptWarp> kept_warps;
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

std::unique_ptr<Job> Undistorter::submit(const ConstFrameView& source, const FrameView& output, Timing timing) {
  return submit(source, output, state_->engine.sampling.filter(), timing);
}

std::unique_ptr<Job> Undistorter::submit(const ConstFrameView& source, const FrameView& output, Interpolation filter,
                                         Timing timing) {
  check_frames(source, output);
  const std::shared_ptr<Warp> warp = state_->warp({source.format, output.format, filter}, false);
  return std::make_unique<HeldJob>(
      warp, timing == Timing::on ? warp->submit(source, output) : warp->submit_untimed(source, output));
}

void Undistorter::process(const ConstFrameView& source, const FrameView& output) {
  submit(source, output, Timing::off)->wait();
}

Frame Undistorter::process(const ConstFrameView& source) {
  check_planes(source);
  Frame output = allocate(output_format(source.format));
  process(source, output.view);
  return output;
}

void Undistorter::prepare(const FrameFormat& source, const FrameFormat& output) { state_->warp(source, output, true); }

void Undistorter::enqueue(const ConstFrameView& source, const FrameView& output, void* stream,
                          const FrameStack& stack) {
  check_frames(source, output);
  if (stack.source_stride % source.format.layout->sample_bytes() != 0 ||
      stack.output_stride % output.format.layout->sample_bytes() != 0) {
    throw UsageError("the frames of a stack are not aligned to their samples");
  }
  // A graph will point into the map. One that leaves the cache is freed only when the GPU has done all its work.
  Gpu* gpu = state_->backend->gpu();
  state_->warp(source.format, output.format, gpu != nullptr && gpu->is_capturing(stream))
      ->enqueue(source, output, stream, stack);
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
