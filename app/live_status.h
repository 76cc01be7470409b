#pragma once

#include "pipeline/live/live_report.h"

namespace undistort::app {

// "30.0 fps, delay 1.2 ms (p99 1.9), 0 dropped", and whatever is wrong.
std::string describe_live(const LiveReport& report, double fps);

// Shows that each second on a terminal, and otherwise as a log line every ten. It is silent with --quiet.
class LiveStatus {
 public:
  LiveStatus() = default;
  ~LiveStatus();
  LiveStatus(const LiveStatus&) = delete;
  LiveStatus& operator=(const LiveStatus&) = delete;

  void update(const LiveReport& report, double fps);

 private:
  std::int64_t updates_ = 0;
};

}  // namespace undistort::app
