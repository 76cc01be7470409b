#include "app/status_line.h"

#include <unistd.h>

#include "app/console.h"
#include "config/log.h"
#include "warp/stopwatch.h"

namespace undistort::app {

StatusLine::StatusLine(double seconds_between_logs)
    : is_on_terminal_(isatty(STDERR_FILENO) != 0), interval_(is_on_terminal_ ? 0.1 : seconds_between_logs) {}

StatusLine::~StatusLine() { show_status_line(""); }

bool StatusLine::is_due() const { return steady_seconds() >= due_ && logger().should_log(spdlog::level::info); }

void StatusLine::postpone() { due_ = steady_seconds() + interval_; }

void StatusLine::show(const std::string& text) {
  if (!is_due()) return;
  postpone();
  if (is_on_terminal_) {
    show_status_line(text);
  } else {
    logger().info("{}", text);
  }
}

}  // namespace undistort::app
