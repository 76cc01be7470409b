#include "config/formats/nerfstudio_scene.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>

#include "config/camera_choice.h"
#include "config/document/text.h"
#include "config/naming_errors.h"

namespace undistort {
namespace {

using SceneJson = nlohmann::ordered_json;

// In the order of Role.
constexpr std::array scene_path_keys = {"file_path", "mask_path", "depth_file_path", "depth_path"};
constexpr std::array scene_term_keys = {"distortion_params", "k1", "k2", "k3", "k4", "k5", "k6", "p1", "p2"};
constexpr std::array scene_camera_keys = {
    "camera_model", "is_fisheye",     "fisheye_crop_radius", "w", "h", "fl_x", "fl_y", "cx",
    "cy",           "camera_angle_x", "camera_angle_y"};

void erase_scene_camera(SceneJson& holder) {
  for (const char* key : scene_term_keys) holder.erase(key);
  for (const char* key : scene_camera_keys) holder.erase(key);
}

void write_scene_camera(SceneJson& holder, const PinholeView& view) {
  const Size size = view.size();
  const Vec2 focal = view.focal_length();
  erase_scene_camera(holder);
  holder.update({{"camera_model", "PINHOLE"},
                 {"w", size.width},
                 {"h", size.height},
                 {"fl_x", focal.x},
                 {"fl_y", focal.y},
                 {"cx", view.principal_point().x},
                 {"cy", view.principal_point().y},
                 // NeRF's own loaders read only these.
                 {"camera_angle_x", 2 * std::atan(size.width / (2 * focal.x))},
                 {"camera_angle_y", 2 * std::atan(size.height / (2 * focal.y))}});
}

// Gives a frame the values at the top of the file, which outrank its own. The coefficients go together.
void inherit_scene_camera(SceneJson& frame, const SceneJson& root) {
  const auto is_shared = [&](const char* key) { return !root.value(key, SceneJson()).is_null(); };
  const bool shares_terms =
      std::ranges::any_of(std::array{"k1", "k2", "k3", "p1", "p2", "distortion_params"}, is_shared);
  for (const char* key : scene_term_keys) {
    if (shares_terms) frame.erase(key);
    if (is_shared(key) && !frame.contains(key)) frame[key] = root[key];
  }
  for (const char* key : scene_camera_keys) {
    if (is_shared(key)) frame[key] = root[key];
  }
}

}  // namespace

NerfstudioScene::NerfstudioScene(const CalibrationText& file) : calibration_(parse_calibration({file})) {
  naming_errors(file.name, [&] {
    if (calibration_.format != "nerfstudio") throw UsageError("is not a nerfstudio data set");
    try {
      json_ = std::make_shared<SceneJson>(SceneJson::parse(without_byte_order_mark(file.bytes), nullptr, true, true));
      const SceneJson& frames = json_->at("frames");
      const std::vector<CameraRecord> own_cameras = std::exchange(calibration_.cameras, {});
      if (!frames.is_array() || frames.size() != own_cameras.size()) {
        throw UsageError("needs frames that each have a camera: fl_x or camera_angle_x");
      }
      std::map<std::string, std::size_t> known;
      for (std::size_t i = 0; i < frames.size(); ++i) {
        const auto [camera, is_new] = known.emplace(camera_numbers(own_cameras[i]), known.size());
        if (is_new) calibration_.cameras.push_back(own_cameras[i]);
        if (!own_cameras[i].notes.empty()) calibration_.cameras[camera->second].notes = own_cameras[i].notes;
        for (const Role role : {Role::image, Role::mask, Role::depth, Role::instant_ngp_depth}) {
          const char* key = scene_path_keys[static_cast<int>(role)];
          if (role != Role::image && frames[i].value(key, SceneJson()).is_null()) continue;
          pictures_.push_back({frames[i].at(key).get<std::string>(), role, i, camera->second});
        }
      }
      if (!json_->value("ply_file_path", SceneJson()).is_null()) point_cloud_ = json_->at("ply_file_path");
    } catch (const SceneJson::exception& error) {
      const std::string_view message = error.what();
      throw UsageError(printable(message.substr(message.find(']') + 2), 160));
    }
  });
}

std::string NerfstudioScene::file(const PinholeViews& views) const {
  SceneJson root = *json_;
  const std::optional<PinholeView>& first = views.front();
  const bool is_shared = views.size() == 1 && first;
  erase_scene_camera(root);
  if (is_shared) write_scene_camera(root, *first);
  // nerfstudio reads the model only at the top.
  if (std::ranges::all_of(views, [](const auto& view) { return view.has_value(); })) root["camera_model"] = "PINHOLE";
  if (!point_cloud_.empty()) root["ply_file_path"] = point_cloud_;

  std::map<std::filesystem::path, std::string> renamed;
  const auto normal = [](const SceneJson& path) {
    return std::filesystem::path(path.get<std::string>()).lexically_normal();
  };
  for (const Picture& picture : pictures_) {
    SceneJson& frame = root["frames"][picture.frame];
    SceneJson& path = frame[scene_path_keys[static_cast<int>(picture.role)]];
    if (path != picture.path) renamed[normal(path)] = picture.path;
    path = picture.path;
    if (picture.role != Role::image) continue;
    if (is_shared) {
      erase_scene_camera(frame);
    } else if (const std::optional<PinholeView>& view = views[picture.camera]) {
      write_scene_camera(frame, *view);
    } else {
      inherit_scene_camera(frame, *json_);
    }
  }
  for (const char* split : {"train_filenames", "val_filenames", "test_filenames"}) {
    if (!root.contains(split)) continue;
    for (SceneJson& path : root[split]) {
      if (path.is_string() && renamed.contains(normal(path))) path = renamed[normal(path)];
    }
  }
  return root.dump(2) + "\n";
}

}  // namespace undistort
