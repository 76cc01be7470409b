#include "pipeline/run_settings.h"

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

}  // namespace undistort
