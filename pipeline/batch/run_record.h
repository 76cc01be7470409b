#pragma once

#include "pipeline/batch/batch_plan.h"

namespace undistort {

// A file about the run that the user names: the report or the statistics. It replaces an earlier one of its kind, so
// that the same command can be given again. Each shard has its own.
class RunRecord {
 public:
  enum class Kind : std::uint8_t { report, stats };

  // Throws UsageError if it would replace what it may not.
  RunRecord(Kind kind, const BatchPlan& plan, const BatchSettings& settings);

  // Empty if none is wanted.
  const std::filesystem::path& path() const { return path_; }
  void write(const std::string& content) const;

 private:
  std::filesystem::path path_;
};

}  // namespace undistort
