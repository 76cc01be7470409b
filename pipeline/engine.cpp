#include "pipeline/engine.h"

#include <algorithm>

#include "config/log.h"
#include "warp/cpu/cpu_backend.h"

#ifdef UNDISTORT_HAS_CUDA
#include "cuda/cuda_backend.h"
#endif

namespace undistort {
namespace {

std::unique_ptr<Backend> make_gpu_backend([[maybe_unused]] const EngineSettings& settings) {
#ifdef UNDISTORT_HAS_CUDA
  return make_cuda_backend(std::max(settings.gpu, 0), settings.pinned_memory, settings.transfer);
#else
  throw Error("this build has no CUDA backend");
#endif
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

}  // namespace undistort
