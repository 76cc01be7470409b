#pragma once

#include <sys/stat.h>

#include <map>

#include "pipeline/batch/batch_plan.h"

namespace undistort {

// A file as the file system describes it, with links followed.
struct FoundFile {
  explicit FoundFile(std::filesystem::path given);

  bool is_folder() const { return error == 0 && S_ISDIR(status.st_mode); }

  std::filesystem::path path;
  struct stat status {};
  int error = 0;
};

// Collects the files of all shards.
class PlanBuilder {
 public:
  explicit PlanBuilder(const std::filesystem::path& output);

  // Whether this is the output folder or lies in it, under any of its names.
  bool is_output(const FoundFile& file);

  const std::filesystem::path& output() const { return output_; }

  std::size_t add_treatment(Treatment treatment);
  // A file that cannot be read is added as failed.
  void add(const FoundFile& file, const std::filesystem::path& name, MediaKind kind, std::size_t treatment);
  void add_unused(const std::filesystem::path& input, FileStatus status, std::string message);
  // An output of this name is a leftover, unless the plan makes it.
  void add_implied(const std::filesystem::path& input, const std::filesystem::path& name, int data_set);
  int new_data_set() { return ++data_sets_; }
  void protect(const std::filesystem::path& source) { plan_.sources.push_back(source); }

  BatchPlan take() { return std::move(plan_); }

 private:
  const std::string& way_to(const std::filesystem::path& folder);
  std::string place_of(const std::filesystem::path& file);

  const std::filesystem::path output_;  // Canonical.
  std::map<std::string, std::string> ways_;
  int data_sets_ = 0;
  BatchPlan plan_;
};

// The group's settings for files of one kind. Codec options are for its videos if it has any, but for a still's
// quality.
RunSettings settings_for_kind(const BatchGroup& group, MediaKind output_kind, bool group_has_videos);

}  // namespace undistort
