#include "app/progress.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "app/console.h"
#include "config/log.h"

namespace undistort::app {
namespace {

constexpr int bar_cells = 24;

}  // namespace

ProgressBar::ProgressBar() : on_terminal_(isatty(STDERR_FILENO) != 0) {}

ProgressBar::~ProgressBar() { show_status_line(""); }

std::optional<double> ProgressBar::seconds_if_due(bool is_start) {
  using namespace std::chrono_literals;
  const Clock::time_point now = Clock::now();
  if (is_start) start_ = shown_ = now;
  if (now - shown_ < (on_terminal_ ? 100ms : 10s) || !logger().should_log(spdlog::level::info)) return std::nullopt;
  shown_ = now;
  return std::chrono::duration<double>(now - start_).count();
}

void ProgressBar::show(double share, double seconds, const std::string& counts) const {
  std::string text = counts;
  if (share > 0) {
    const long left = std::lround(seconds * (1 - share) / share);
    const std::string bar = fmt::format("[{:<{}}] ", std::string(static_cast<int>(share * bar_cells), '#'), bar_cells);
    text = fmt::format("{}{:.0f}%, {}, {}:{:02} left", on_terminal_ ? bar : "", std::floor(100 * share), counts,
                       left / 60, left % 60);
  }
  if (on_terminal_) {
    show_status_line(text);
  } else {
    logger().info("{}", text);
  }
}

void ProgressBar::update(Progress progress) {
  const std::optional<double> seconds = seconds_if_due(progress.frames == 0);
  if (!seconds) return;
  const bool has_end = progress.frames <= progress.expected_frames;
  show(has_end ? 1.0 * progress.frames / progress.expected_frames : 0, *seconds,
       fmt::format("{}{} frames, {:.1f} fps", progress.frames,
                   has_end ? fmt::format(" of {}", progress.expected_frames) : "", progress.frames / *seconds));
}

void ProgressBar::update(BatchProgress progress) {
  const std::optional<double> seconds = seconds_if_due(start_ == Clock::time_point());
  if (!seconds) return;
  show(std::min(progress.share, 1.0), *seconds,
       fmt::format("{} of {} files, {:.1f} a second", progress.files, progress.expected_files,
                   progress.files / *seconds));
}

}  // namespace undistort::app
