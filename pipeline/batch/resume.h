#pragma once

#include <set>

#include "pipeline/batch/batch_plan.h"
#include "pipeline/batch/output_folder.h"

namespace undistort {

// Marks the files that earlier runs finished, and says of the rest why they are pending. Returns the camera files of
// those that are to be made again, and keeps only the leftovers that may be removed. Writes nothing. Throws UsageError
// if an output would replace what it may not.
std::set<std::string> compare_with_outputs(BatchPlan& plan, const BatchSettings& settings);

// After a run: removes the plan's leftovers, those of these camera files that no output has any longer and that the run
// did not read, and the journal's superseded lines.
void remove_superseded(std::set<std::string> cameras, const BatchPlan& plan, const OutputFolder& folder, Shard shard);

}  // namespace undistort
