#include "app/progress.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <cmath>

#include "warp/stopwatch.h"

namespace undistort::app {
namespace {

constexpr int bar_cells = 24;

}  // namespace

std::optional<double> ProgressBar::seconds_if_due(bool is_start) {
  if (is_start) {
    start_ = steady_seconds();
    line_.postpone();
  }
  return line_.is_due() ? std::optional(steady_seconds() - start_) : std::nullopt;
}

void ProgressBar::show(double share, double seconds, const std::string& counts) {
  std::string text = counts;
  if (share > 0) {
    const long left = std::lround(seconds * (1 - share) / share);
    const std::string bar = fmt::format("[{:<{}}] ", std::string(static_cast<int>(share * bar_cells), '#'), bar_cells);
    text = fmt::format("{}{:.0f}%, {}, {}:{:02} left", line_.is_on_terminal() ? bar : "", std::floor(100 * share),
                       counts, left / 60, left % 60);
  }
  line_.show(text);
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
  const std::optional<double> seconds = seconds_if_due(start_ == 0);
  if (!seconds) return;
  show(std::min(progress.share, 1.0), *seconds,
       fmt::format("{} of {} files, {:.1f} a second", progress.files, progress.expected_files,
                   progress.files / *seconds));
}

}  // namespace undistort::app
