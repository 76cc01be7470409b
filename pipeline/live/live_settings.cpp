#include "pipeline/live/live_settings.h"

#include <spdlog/fmt/fmt.h>

#include "pipeline/capture/source.h"
#include "warp/error.h"

namespace undistort {

void check_live_times(const LiveSettings& settings) {
  const auto check_seconds = [](std::optional<double> seconds, const char* option, double least) {
    if (seconds && !(*seconds >= least && *seconds <= 1e9)) {
      throw UsageError(fmt::format("{} must be from {:g} to 1e9 seconds", option, least));
    }
  };
  check_seconds(settings.duration, "--duration", 0.001);
  check_seconds(settings.segment, "--segment", 1);
  check_seconds(settings.network.timeout, "--timeout", 0.1);
  requested_rate(settings);
}

}  // namespace undistort
