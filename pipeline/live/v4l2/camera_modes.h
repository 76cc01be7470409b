#pragma once

#include <optional>
#include <vector>

#include "pipeline/live/v4l2/device.h"

namespace undistort {

struct CameraMode {
  const DeviceFormat* format = nullptr;
  Size size;
  AVRational rate{0, 1};  // 0 if the driver does not say.
};

// Of a range of sizes, it gives the largest and `wanted`; of a range of rates, the highest.
std::vector<CameraMode> camera_modes(const V4l2Device& camera, std::optional<Size> wanted);

struct CameraWish {
  Size size;
  bool takes_other_size = false;  // Of the same shape, if the camera lacks this one.
  std::string format;             // Empty for any.
  std::optional<AVRational> rate;
};

// The mode with the best rate, or with the one nearest the wish. Throws UsageError if there is none of that size.
CameraMode choose_mode(std::vector<CameraMode> modes, const CameraWish& wish, const std::filesystem::path& camera);

}  // namespace undistort
