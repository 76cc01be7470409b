#include "app/progress.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "app/console.h"
#include "config/log.h"

namespace undistort::app {
namespace {

constexpr int bar_cells = 24;

std::string describe_progress(Progress progress, double seconds, bool with_bar) {
  const double rate = progress.frames / seconds;
  if (progress.frames > progress.expected_frames) return fmt::format("{} frames, {:.1f} fps", progress.frames, rate);
  const double share = static_cast<double>(progress.frames) / progress.expected_frames;
  const long left = std::lround((progress.expected_frames - progress.frames) / rate);
  const std::string bar = fmt::format("[{:<{}}] ", std::string(static_cast<int>(share * bar_cells), '#'), bar_cells);
  return fmt::format("{}{:.0f}%, {} of {} frames, {:.1f} fps, {}:{:02} left", with_bar ? bar : "",
                     std::floor(100 * share), progress.frames, progress.expected_frames, rate, left / 60, left % 60);
}

}  // namespace

ProgressBar::ProgressBar() : on_terminal_(isatty(STDERR_FILENO) != 0) {}

ProgressBar::~ProgressBar() { show_status_line(""); }

void ProgressBar::update(Progress progress) {
  using namespace std::chrono_literals;
  const Clock::time_point now = Clock::now();
  if (progress.frames == 0) start_ = shown_ = now;
  if (now - shown_ < (on_terminal_ ? 100ms : 10s) || !logger().should_log(spdlog::level::info)) return;
  shown_ = now;
  const std::string text =
      describe_progress(progress, std::chrono::duration<double>(now - start_).count(), on_terminal_);
  if (on_terminal_) {
    show_status_line(text);
  } else {
    logger().info("{}", text);
  }
}

}  // namespace undistort::app
