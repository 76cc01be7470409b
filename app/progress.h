#pragma once

#include "app/status_line.h"
#include "pipeline/batch/undistort_batch.h"
#include "pipeline/undistort_file.h"

namespace undistort::app {

// Shows how far a run is, its rate and the time left.
class ProgressBar {
 public:
  void update(Progress progress);
  void update(BatchProgress progress);

 private:
  // The seconds since the start, if it is time for a new line.
  std::optional<double> seconds_if_due(bool is_start);
  // With a share of 0, only the counts.
  void show(double share, double seconds, const std::string& counts);

  StatusLine line_;
  double start_ = 0;
};

}  // namespace undistort::app
