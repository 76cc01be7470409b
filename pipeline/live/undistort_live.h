#pragma once

#include <functional>
#include <stop_token>

#include "pipeline/live/live_report.h"
#include "pipeline/live/live_settings.h"
#include "warp/error.h"

namespace undistort {

struct LiveControl {
  std::stop_token stop{};  // Ends the run, which is the usual way.
  // Called about once a second on the caller's thread. Counts are for the whole run; the rate and the latencies are
  // since the last call.
  std::function<void(const LiveReport&, double fps)> on_status{};
  // Called at the end, with all else done, if an output cannot be made to return, as on a frozen display. A program may
  // exit from it; otherwise the run goes on waiting.
  std::function<void(const LiveReport&)> on_stuck{};
};

// Corrects a camera or a stream until it is stopped, the source has ended or no output is left. Throws UsageError or
// Error if it cannot start, or if the GPU fails; what has been recorded by then stays. A program that writes to pipes
// should ignore SIGPIPE.
LiveReport undistort_live(const LiveSettings& settings, const LiveControl& control = {});

}  // namespace undistort
