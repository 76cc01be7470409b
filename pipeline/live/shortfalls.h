#pragma once

#include "pipeline/live/live_report.h"

namespace undistort {

// How a live run's source stood when the run ended.
struct SourceEnding {
  enum class Cause : std::uint8_t {
    played_out,    // It had no more, or its frames' times reached the duration.
    overdue,       // The duration ran out on the clock.
    interruption,  // A signal, or the window's key.
    outputs,       // None was left.
  };

  std::string name;
  Cause cause = Cause::played_out;
  bool is_pipe = false;
  bool has_end = false;     // A pipe, a file or a download.
  bool was_stored = false;  // A pipe that ran ahead of the clock.
  bool fits = true;         // Its last frame.
  // In seconds.
  double silence = 0;  // Since its last frame.
  double frame_period = 0;
  double timeout = 0;
};

// For LiveReport::shortfalls, from the rest of the report.
std::vector<std::string> find_shortfalls(const SourceEnding& source, const LiveReport& report);

}  // namespace undistort
