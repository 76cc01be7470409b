#pragma once

#include "pipeline/backend_start.h"
#include "warp/cpu/cpu_backend.h"

namespace undistort {

// Sources want a backend, though nothing is warped here. This one starts no GPU, and logs nothing.
inline BackendStart quiet_cpu_start() {
  return {[](const EngineSettings&) { return make_cpu_backend(std::make_shared<ThreadPool>(1)); }, {}};
}

}  // namespace undistort
