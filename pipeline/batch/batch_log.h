#pragma once

#include <map>
#include <set>

#include "config/log.h"
#include "pipeline/batch/batch_plan.h"

namespace undistort {

// Logs for a whole batch, where each file may have the same to say: a line comes once, and only the first few notes and
// failures do. All warnings come, since the report does not have them.
class BatchLog {
 public:
  void relay(spdlog::level::level_enum level, const std::string& line);
  // If it failed or is damaged.
  void tell_of(const BatchFile& file);

 private:
  std::set<std::string> notes_;
  std::map<std::string, int> causes_;
  int failures_ = 0;
};

}  // namespace undistort
