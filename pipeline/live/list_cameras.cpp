#include "pipeline/live/list_cameras.h"

#include "config/log.h"
#include "pipeline/live/v4l2/camera_modes.h"
#include "pipeline/name_pattern.h"
#include "warp/error.h"

namespace undistort {
namespace {

std::string describe_camera(const std::filesystem::path& path) {
  const V4l2Device camera(path, V4l2Device::Role::camera);
  std::string text = fmt::format("{}: {}", path.string(), camera.title());
  CameraMode last;
  for (const CameraMode& mode : camera_modes(camera, std::nullopt)) {
    const bool is_new = mode.format != last.format || mode.size != last.size;
    if (is_new) text += fmt::format("\n  {:<9}{:>10}", mode.format->name(), to_string(mode.size));
    if (mode.rate.num > 0) text += fmt::format("{}{:.4g}", is_new ? "  fps: " : ", ", av_q2d(mode.rate));
    last = mode;
  }
  return text + (last.format != nullptr ? "\n" : "\n  no format that can be read\n");
}

}  // namespace

std::string list_cameras(const std::filesystem::path& camera) {
  if (!camera.empty()) return describe_camera(camera);
  const NamePattern nodes = *NamePattern::parse("/dev/video%d");
  std::string text;
  for (const std::int64_t number : nodes.existing_numbers()) {
    try {
      text += describe_camera(nodes.path_of(number));
    } catch (const UsageError&) {
      continue;  // Cameras have further nodes for their metadata.
    } catch (const Error& failure) {
      logger().warn("{}", failure.what());
    }
  }
  return text;
}

}  // namespace undistort
