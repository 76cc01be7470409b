#include "pipeline/capture/hardware_decoding.h"

#include "config/log.h"
#include "warp/error.h"

namespace undistort {

void HardwareDecoding::decline(const std::string& reason) {
  if (is_required()) {
    throw UsageError(input_.string() + ": cannot be decoded in hardware (" + reason + "); use --decoder auto");
  }
  if (!declined_.exchange(true)) logger().info("{}: decoding in software ({})", input_.string(), reason);
}

}  // namespace undistort
