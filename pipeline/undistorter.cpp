#include "pipeline/undistorter.h"

#include <algorithm>
#include <mutex>

#include "config/log.h"
#include "pipeline/recent_cache.h"
#include "warp/cpu/cpu_backend.h"
#include "warp/error.h"
#include "warp/map/positions.h"
#include "warp/plan.h"

#ifdef UNDISTORT_HAS_CUDA
#include "cuda/cuda_backend.h"
#endif

namespace undistort {
namespace {

std::unique_ptr<Backend> make_gpu_backend([[maybe_unused]] const EngineSettings& settings) {
#ifdef UNDISTORT_HAS_CUDA
  return make_cuda_backend(std::max(settings.gpu, 0), settings.pinned_memory);
#else
  throw Error("this build has no CUDA backend");
#endif
}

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
  if (layout == nullptr) throw UsageError("a frame has no pixel layout");
  for (int p = 0; p < layout->plane_count(); ++p) {
    const ConstPlaneView& plane = frame.planes[p];
    if (plane.data == nullptr || std::abs(plane.pitch) < layout->plane_extent(p, frame.format.size).width) {
      throw UsageError(fmt::format("plane {} of a {} {} frame is missing or has too small a pitch", p,
                                   to_string(frame.format.size), layout->name));
    }
  }
}

}  // namespace

bool is_too_short_for_gpu(const EngineSettings& settings) {
  constexpr double gpu_start_seconds = 0.7;       // With its codecs, and their end.
  constexpr double core_pixels_per_second = 1e8;  // Decoded and warped.
  constexpr int useful_cores = 6;                 // Decoding a short clip gains little from more.
  const int cores =
      std::min(settings.threads > 0 ? settings.threads : available_cores(), useful_cores * settings.expected_files);
  return settings.backend == BackendChoice::automatic && settings.gpu < 0 &&
         settings.expected_pixels < gpu_start_seconds * core_pixels_per_second * cores;
}

int count_gpus() {
#ifdef UNDISTORT_HAS_CUDA
  return count_cuda_devices();
#else
  return 0;
#endif
}

std::unique_ptr<Backend> make_backend(const EngineSettings& settings) {
  if (settings.backend == BackendChoice::cpu && settings.gpu >= 0) throw UsageError("the CPU backend uses no GPU");
  std::string reason;
  if (is_too_short_for_gpu(settings)) {
    reason = " (the job is too short to gain from a GPU)";
  } else if (settings.backend != BackendChoice::cpu) {
    try {
      auto backend = make_gpu_backend(settings);
      logger().info("using the GPU: {}", backend->device());
      return backend;
    } catch (const Error& error) {
      if (settings.backend == BackendChoice::cuda || settings.gpu >= 0) throw;
      reason = fmt::format(" ({})", error.what());
    }
  }
  auto backend = make_cpu_backend(std::make_shared<ThreadPool>(settings.threads));
  logger().info("using the CPU: {}{}", backend->device(), reason);
  return backend;
}

struct Undistorter::State {
  State(Corrector given_corrector, const EngineSettings& given_engine, std::shared_ptr<Backend> given_backend)
      : corrector(std::move(given_corrector)), engine(given_engine), backend(std::move(given_backend)) {}

  // Call these with the mutex held.
  Correction correction(Size source) {
    return corrections.get(source, [&] {
      if (!held) return corrector.fit({source});
      return source == held->size ? corrector.fit(*held) : corrector.refit(*held, {source, held->quarter_turns});
    });
  }
  std::shared_ptr<Warp> warp(const FrameFormat& source, const FrameFormat& output) {
    return warps.get({source, output}, [&] {
      ThreadPool pool(engine.threads);
      return backend->prepare(std::make_shared<const WarpPlan>(
          make_plan(correction(source.size).mappings, source, output, engine.sampling, pool)));
    });
  }

  const Corrector corrector;
  const EngineSettings engine;
  const std::shared_ptr<Backend> backend;

  std::mutex mutex;
  std::optional<FrameShape> held;
  RecentCache<Size, Correction> corrections;
  RecentCache<std::pair<FrameFormat, FrameFormat>, std::shared_ptr<Warp>> warps;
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
  output.size = correction(source.size).output_size();
  return output;
}

Buffer Undistorter::allocate(std::size_t bytes) { return state_->backend->allocate(bytes); }

Frame Undistorter::allocate(const FrameFormat& format) { return ring_frame(*state_->backend, format); }

std::unique_ptr<Job> Undistorter::submit(const ConstFrameView& source, const FrameView& output) {
  check_planes(source);
  check_planes(output);
  if (source.planes[0].data == output.planes[0].data) throw UsageError("a frame cannot be corrected in place");
  std::unique_lock lock(state_->mutex);
  const std::shared_ptr<Warp> warp = state_->warp(source.format, output.format);
  lock.unlock();
  return std::make_unique<HeldJob>(warp, warp->submit(source, output));
}

void Undistorter::process(const ConstFrameView& source, const FrameView& output) { submit(source, output)->wait(); }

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
