#pragma once

#include <chrono>

#include "pipeline/batch/undistort_batch.h"
#include "pipeline/undistort_file.h"

namespace undistort::app {

// Shows how far a run is, its rate and the time left: as a bar on a terminal, and otherwise as a log line every ten
// seconds. It is silent with --quiet.
class ProgressBar {
 public:
  ProgressBar();
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void update(Progress progress);
  void update(BatchProgress progress);

 private:
  using Clock = std::chrono::steady_clock;

  // The seconds since the start, if it is time for a new line.
  std::optional<double> seconds_if_due(bool is_start);
  // With a share of 0, only the counts.
  void show(double share, double seconds, const std::string& counts) const;

  const bool on_terminal_;
  Clock::time_point start_;
  Clock::time_point shown_;
};

}  // namespace undistort::app
