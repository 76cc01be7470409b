#pragma once

#include "pipeline/batch/batch_plan.h"

namespace undistort {

// JSON Lines: an object for each file.
std::string report_lines(const BatchPlan& plan, const std::filesystem::path& output);

// For people: a line for each file, with what a run would do to it.
std::string plan_lines(const BatchPlan& plan, const std::filesystem::path& output);

// One line that counts the files of each status, the outputs that were replaced, and those that leave something out.
std::string batch_summary(const BatchPlan& plan);

// Whether any file failed or was damaged.
bool has_bad_files(const BatchPlan& plan);

}  // namespace undistort
