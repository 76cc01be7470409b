#include "pipeline/live/shortfalls.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>

namespace undistort {
namespace {

// The timeout is too long to go by, since a source that died just before the end would pass.
bool has_stalled(const SourceEnding& source) {
  using enum SourceEnding::Cause;
  const double late = source.silence - 2 * source.frame_period;
  if (source.cause == overdue) return late > 1;
  // A pipe's writer may have been interrupted first.
  return source.cause == interruption && late > (source.is_pipe ? source.timeout : std::min(source.timeout, 2.0));
}

// Why the source was of no use at the end, or "".
std::string fault_at_end(const SourceEnding& source, const LiveReport& report) {
  if (source.cause == SourceEnding::Cause::outputs) return "";
  if (report.stats.frames == 0) return "has sent no frame";
  if (!report.is_connected) return "was down at the end";
  if (!source.fits) return "ended with frames that the calibration does not fit";
  return has_stalled(source) ? fmt::format("gave no frame in the last {:.1f} s", source.silence) : "";
}

}  // namespace

std::vector<std::string> find_shortfalls(const SourceEnding& source, const LiveReport& report) {
  const bool is_interrupted = source.cause == SourceEnding::Cause::interruption;
  std::vector<std::string> lines;
  if (const std::string fault = fault_at_end(source, report); !fault.empty())
    lines.push_back(source.name + ": " + fault);
  if (source.has_end && report.damaged > 0 && !is_interrupted) lines.push_back(source.name + ": is damaged");
  if (source.has_end && report.drops.wrong_size > 0 && source.fits) {
    lines.push_back(fmt::format("{}: {} frames did not fit the calibration", source.name, report.drops.wrong_size));
  }
  for (const OutputReport& output : report.outputs) {
    if (!output.loss.empty()) lines.push_back(output.loss);
    if (!output.is_recording && (!source.was_stored || is_interrupted)) continue;
    // Only a recording is expected to be there all the time, and an interruption only ends it sooner.
    const std::int64_t missed = report.drops.slow_decoder + output.dropped_as_slow +
                                (output.is_recording ? output.dropped_while_down : 0) -
                                (is_interrupted ? output.dropped_at_end : 0);
    if (missed > 0) lines.push_back(fmt::format("{}: lacks {} of the source's frames", output.name, missed));
  }
  return lines;
}

}  // namespace undistort
