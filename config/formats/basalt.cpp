#include <map>

#include "config/formats/readers.h"
#include "config/formats/values.h"

namespace undistort {
namespace {

struct BasaltModel {
  std::string lens;
  std::vector<std::string_view> keys;
};

CameraRecord read_basalt_camera(const Field& entry) {
  static const std::map<std::string, BasaltModel> models{
      {"pinhole", {"pinhole", {}}},
      {"ds", {"double_sphere", {"xi", "alpha"}}},
      {"eucm", {"extended_unified", {"alpha", "beta"}}},
      {"ucm", {"extended_unified", {"alpha"}}},
      {"kb4", {"fisheye", {"k1", "k2", "k3", "k4"}}},
      {"fov", {"fov", {"w"}}},
      {"pinholeradtan8", {"radtan", {"k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6"}}},
      {"fisheye624", {"fisheye624", {"k1", "k2", "k3", "k4", "k5", "k6", "p1", "p2", "s1", "s2", "s3", "s4"}}}};
  const auto model = models.find(entry.word("cameratype"));
  if (model == models.end()) fail_unknown_model(entry.at("camera_type"));

  const Field& values = entry.at("intrinsics");
  CameraRecord camera{.matrix = read_named_matrix(values)};
  camera.lens = {model->second.lens};
  for (const std::string_view key : model->second.keys) camera.lens.coefficients.push_back(values.at(key).number());
  if (model->first == "ucm") camera.lens.coefficients.push_back(1);
  camera.lens.max_angle = std::atan(std::max(0.0, values.number_or("rpmax", 0)));
  return camera;
}

}  // namespace

Cameras read_basalt(const Field& root) {
  const Field* wrapper = root.find("value0");
  const Field& rig = wrapper != nullptr ? *wrapper : root;
  const Field* entries = rig.find("intrinsics");
  if (entries == nullptr || entries->children().empty() ||
      (wrapper == nullptr && entries->children()[0]->find("cameratype") == nullptr))
    return {};

  const auto item = [&](std::string_view key, std::size_t index) {
    const Field* list = rig.find(key);
    return list != nullptr && index < list->children().size() ? list->children()[index].get() : nullptr;
  };
  Cameras cameras;
  for (const auto& entry : entries->children()) {
    const std::size_t index = cameras.size();
    CameraRecord& camera = cameras.emplace_back(read_basalt_camera(*entry));
    camera.name = "cam" + std::to_string(index);
    if (const Field* size = item("resolution", index)) camera.size = read_size(*size);
    if (const Field* pose = item("timucam", index)) camera.camera_from_rig = inverse(read_pose(*pose));
  }
  return cameras;
}

}  // namespace undistort
