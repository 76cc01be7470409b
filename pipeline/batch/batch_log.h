#pragma once

#include <map>
#include <set>

#include "config/log.h"
#include "pipeline/batch/batch_plan.h"

namespace undistort {

// Logs for a whole batch, where each file may have the same to say: a line comes once, and only the first few notes and
// failures do. After the first few warnings, the rest wait for the end, when those that the report lacks come.
class BatchLog {
 public:
  void relay(spdlog::level::level_enum level, const std::string& line);
  // These warnings are in the report.
  void leave_to_report(const std::vector<std::string>& warnings);
  // If it failed or is damaged.
  void tell_of(const BatchFile& file);
  void finish();

 private:
  std::set<std::string> notes_;
  int warnings_ = 0;
  std::set<std::string> held_warnings_;
  bool has_left_warnings_ = false;
  std::map<std::string, int> causes_;
  int failures_ = 0;
};

}  // namespace undistort
