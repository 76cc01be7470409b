#pragma once

#ifdef UNDISTORT_HAS_CUDA
#include <nvtx3/nvToolsExt.h>
#endif

namespace undistort {

// Names a stretch of this thread's work in Nsight Systems. It costs next to nothing without a profiler.
class TraceRange {
 public:
#ifdef UNDISTORT_HAS_CUDA
  explicit TraceRange(const char* name) { nvtxRangePushA(name); }
  ~TraceRange() { nvtxRangePop(); }
#else
  explicit TraceRange(const char* /*name*/) {}
#endif
  TraceRange(const TraceRange&) = delete;
  TraceRange& operator=(const TraceRange&) = delete;
};

}  // namespace undistort
