#pragma once

#include "pipeline/batch/output_folder.h"
#include "pipeline/batch/undistort_batch.h"

namespace undistort {

// Hands the pending files to worker processes as they have room, and publishes those that they finish, until each has
// its outcome. A worker that ends is replaced, and its files are tried again singly, so that only one that ends a
// worker by itself fails.
BatchReport dispatch_files(BatchPlan& plan, const BatchSettings& settings, const OutputFolder& folder,
                           const BatchControl& control);

}  // namespace undistort
