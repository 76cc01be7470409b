#include "pipeline/run_settings.h"

#include <spdlog/fmt/fmt.h>

#include "warp/error.h"

namespace undistort {

EngineSettings engine_settings(const RunSettings& settings) {
  EngineSettings engine = settings.engine;
  if (settings.decoder != DecoderChoice::hardware) return engine;
  if (engine.backend == BackendChoice::cpu) {
    throw UsageError("--decoder hardware needs the GPU, and so does not go with --backend cpu");
  }
  engine.backend = BackendChoice::cuda;
  return engine;
}

void check_seconds(std::optional<double> seconds, const char* option, double least) {
  if (seconds && !(*seconds >= least && *seconds <= 1e9)) {
    throw UsageError(fmt::format("{} must be from {:g} to 1e9 seconds", option, least));
  }
}

}  // namespace undistort
