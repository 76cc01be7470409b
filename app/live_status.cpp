#include "app/live_status.h"

#include <unistd.h>

#include "app/console.h"
#include "config/log.h"

namespace undistort::app {

std::string describe_live(const LiveReport& report, double fps) {
  const RunStats& stats = report.stats;
  std::string text = fmt::format("{:.1f} fps, delay {:.1f} ms (p99 {:.1f}), {}", fps, stats.latency_p50_ms,
                                 stats.latency_p99_ms, report.drops.text());
  if (report.damaged > 0) text += fmt::format(", {} damaged", report.damaged);
  if (report.reconnections > 0) text += fmt::format(", {} reconnected", report.reconnections);
  return text;
}

LiveStatus::~LiveStatus() { show_status_line(""); }

void LiveStatus::update(const LiveReport& report, double fps) {
  if (!logger().should_log(spdlog::level::info)) return;
  const std::string text =
      report.is_connected ? describe_live(report, fps) : "waiting for the source, " + report.drops.text();
  if (isatty(STDERR_FILENO) != 0) {
    show_status_line(text);
  } else if (++updates_ % 10 == 0) {
    logger().info("{}", text);
  }
}

}  // namespace undistort::app
