#pragma once

#include <set>

#include "pipeline/batch/batch_plan.h"

namespace undistort {

// Marks the files that earlier runs finished, and says of the rest why they are pending. Returns the camera files of
// those that are to be made again. Writes nothing. Throws UsageError if an output would replace what it may not.
std::set<std::string> compare_with_outputs(BatchPlan& plan, const BatchSettings& settings);

// Removes those of these camera files that no output has any longer.
void remove_unused_cameras(std::set<std::string> cameras, const std::filesystem::path& output);

}  // namespace undistort
