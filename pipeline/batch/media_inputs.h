#pragma once

#include "pipeline/batch/plan_builder.h"

namespace undistort {

// One of a group's inputs, and its place in the output folder: a file's name, or the folder for a folder's content.
struct GroupInput {
  FoundFile file;
  std::filesystem::path name;
};

// Those that the group names and lists, but for any in the output folder. Throws UsageError.
std::vector<GroupInput> group_inputs(const BatchGroup& group, PlanBuilder& plan);

// Adds the files of a group that has a calibration. Throws UsageError.
void add_media_group(const BatchGroup& group, PlanBuilder& plan);

}  // namespace undistort
