#pragma once

#include <string>
#include <vector>

#include "pipeline/run_stats.h"

namespace undistort {

struct OutputReport {
  std::string name;
  bool is_recording = false;
  RunStats stats;  // Its frames, delays and stages.
  std::int64_t dropped_as_slow = 0;
  std::int64_t dropped_while_down = 0;
  std::int64_t dropped_at_end = 0;  // Those of either kind that were still queued when it ended.
  std::int64_t lost_with_files = 0;
  std::string failure;  // Why it is down, if it is.
  std::string loss;     // What it had written and has since lost.
};

// Frames by the cause of their loss. One that two outputs miss counts twice.
struct DropCounts {
  std::int64_t source = 0;  // Lost by a camera's driver or the network.
  std::int64_t undecodable = 0;
  std::int64_t slow_decoder = 0;
  std::int64_t wrong_size = 0;  // The calibration does not fit what the source has changed to.
  std::int64_t slow_output = 0;
  std::int64_t output_down = 0;
  std::int64_t file_lost = 0;  // Recorded to a file that was then deleted or replaced.

  std::int64_t total() const;
  // "3 dropped (slow output 2, source 1)".
  std::string text() const;
};

struct LiveReport {
  // `frames` are those that the source gave, and the latencies and stages are over all outputs.
  RunStats stats;
  DropCounts drops;
  std::int64_t damaged = 0;  // Signs of damage in the source.
  std::int64_t reconnections = 0;
  std::int64_t reloads = 0;
  std::vector<OutputReport> outputs;
  bool is_connected = false;
  // At the end, a line for each way in which the result falls short, other than an output that is down.
  std::vector<std::string> shortfalls;
};

std::string live_stats_json(const LiveReport& report);

}  // namespace undistort
