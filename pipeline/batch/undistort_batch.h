#pragma once

#include "pipeline/backend_start.h"
#include "pipeline/batch/batch_plan.h"
#include "pipeline/run_stats.h"
#include "warp/stopwatch.h"

namespace undistort {

// Of the files that were pending when the run began.
struct BatchProgress {
  std::int64_t files = 0;
  std::int64_t expected_files = 0;
  double share = 0;  // Of the work, from 0 to 1.
};

// How a caller follows and steers a batch.
struct BatchControl {
  int interrupt = -1;  // A descriptor. The run ends early when it can be read.
  std::function<void(BatchProgress)> on_progress;
  BackendFactory backend;        // Stands in for make_backend(), in the workers.
  Clock clock = steady_seconds;  // For the timeout, and for gathering files to sync. The workers read it too.
};

struct BatchReport {
  RunStats stats;  // Of this run's files together. A latency is a whole file's.
  bool interrupted = false;
  std::string stopped_by;        // The fault that interrupted it, such as "a full disk", if it was no request.
  std::filesystem::path report;  // Where the lines about each file went.
};

// Makes those of the plan's files that are not finished, and gives every file its outcome. The work is done in copies
// of this process, which must have no other threads and must not have used CUDA. Throws UsageError before any work, and
// Error if no worker can run.
BatchReport undistort_batch(BatchPlan& plan, const BatchSettings& settings, const BatchControl& control = {});

}  // namespace undistort
