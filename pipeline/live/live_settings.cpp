#include "pipeline/live/live_settings.h"

#include "pipeline/capture/source.h"

namespace undistort {

void check_live_times(const LiveSettings& settings) {
  check_seconds(settings.duration, "--duration", 0.001);
  check_seconds(settings.segment, "--segment", 1);
  check_seconds(settings.network.timeout, "--timeout", 0.1);
  requested_rate(settings);
}

}  // namespace undistort
