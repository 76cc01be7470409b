#include "pipeline/batch/batch_log.h"

namespace undistort {

void BatchLog::relay(spdlog::level::level_enum level, const std::string& line) {
  constexpr std::size_t most_notes = 20;
  constexpr int most_warnings = 20;
  if (level == spdlog::level::warn && ++warnings_ > most_warnings && !logger().should_log(spdlog::level::debug)) {
    held_warnings_.insert(line);
    return;
  }
  const bool is_limited = level == spdlog::level::info && !logger().should_log(spdlog::level::debug);
  if (is_limited && (notes_.size() > most_notes || !notes_.insert(line).second)) return;
  logger().log(level, "{}", notes_.size() > most_notes && is_limited ? "--log-level debug shows further notes" : line);
}

void BatchLog::leave_to_report(const std::vector<std::string>& warnings) {
  for (const std::string& line : warnings) has_left_warnings_ |= held_warnings_.erase(line) > 0;
}

void BatchLog::finish() {
  for (const std::string& line : held_warnings_) logger().warn("{}", line);
  if (has_left_warnings_) logger().warn("what further outputs leave out is in the report");
}

void BatchLog::tell_of(const BatchFile& file) {
  constexpr int most_failures = 50;
  const FileOutcome& outcome = file.outcome;
  if (outcome.status != FileStatus::failed && outcome.status != FileStatus::damaged) return;
  constexpr int most_repeats = 3;
  const int repeats =
      ++causes_[outcome.message.substr(outcome.message.starts_with(file.input) ? file.input.size() : 0)];
  if (repeats == most_repeats + 1 && failures_ < most_failures)
    logger().error("further files with that fault are in the report");
  if (repeats > most_repeats) return;
  if (++failures_ <= most_failures) logger().error("{}", outcome.message);
  if (failures_ == most_failures + 1) logger().error("further failures are in the report");
}

}  // namespace undistort
