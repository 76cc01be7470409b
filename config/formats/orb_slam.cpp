#include <algorithm>

#include "config/document/text.h"
#include "config/formats/opencv_lens.h"
#include "config/formats/readers.h"
#include "config/formats/values.h"

namespace undistort {
namespace {

// `name` starts its keys: Camera1.fx.
CameraRecord read_orb_slam_camera(const Field& root, const std::string& name) {
  // OpenVSLAM writes the same keys, but Camera.model for Camera.type.
  const Field* label = root.find({"cameratype", "cameramodel"});
  const std::string type = label != nullptr ? simplified(label->text()) : "";
  const std::string dotted = name + ".";
  CameraRecord camera{.name = name,
                      .matrix = read_named_matrix(root, {dotted + "fx", dotted + "fy", dotted + "cx", dotted + "cy"}),
                      .size = find_size(root)};
  if (type == "rectified") return camera;
  if (type == "kannalabrandt8" || type == "fisheye") {
    camera.lens.model = "fisheye";
    for (const char* term : {"k1", "k2", "k3", "k4"})
      camera.lens.coefficients.push_back(root.at(dotted + term).number());
    return camera;
  }

  // The rest is judged as a plain file is. Here, PinHole means radial-tangential.
  const Field* k4 = root.find(simplified(dotted + "k4"));
  Field plain;
  if (label != nullptr) plain.add(label->name(), type == "pinhole" ? "radtan" : label->text());
  for (const auto& field : root.children()) {
    const std::string& key = field->key();
    if (key.starts_with(simplified(name)) && key.size() == name.size() + 2) {
      plain.add_as(key.substr(name.size()), *field);
    } else if (field.get() != label && has_any(key, "model type fisheye") &&
               (key.starts_with(simplified(name)) || field->name().starts_with("Camera."))) {
      plain.add_copy(field->name(), *field);
    }
  }
  if (plain.find("k1") == nullptr) plain.add("k1", "0");
  read_opencv_lens(plain, nullptr, camera);
  if (camera.model_question.empty() && (camera.lens.model.empty() || camera.lens.model == "radtan")) {
    camera.lens.model = "radtan";
    camera.lens.coefficients.resize(k4 != nullptr ? 8 : 5);
  }
  return camera;
}

}  // namespace

Cameras read_orb_slam(const Field& root) {
  // Older stereo files describe the raw cameras as LEFT.K and RIGHT.K, which read_opencv() takes.
  if (root.find("leftk") != nullptr) return {};
  Cameras cameras;
  for (const char* name : {"Camera", "Camera1", "Camera2"}) {
    // Plain files with camera_fx may keep their coefficients under any name.
    const Field* focal = root.find(simplified(name) + "fx");
    if (focal != nullptr &&
        (root.find(simplified(name) + "k1") != nullptr ||
         (find_distortion(root) == nullptr && (root.find("cameratype") != nullptr || focal->name().ends_with(".fx")))))
      cameras.push_back(read_orb_slam_camera(root, name));
  }
  if (cameras.empty()) return cameras;

  const Field* first_from_second = root.find({"stereotc1c2", "tlr"});
  // Older files give the baseline times fx, which for a depth camera is only a scale.
  const std::vector<double>& terms = cameras[0].lens.coefficients;
  const bool is_rectified = root.find({"depthmapfactor", "rgbddepthmapfactor"}) == nullptr &&
                            std::ranges::all_of(terms, [](double k) { return k == 0; }) &&
                            cameras[0].lens.model != "fisheye";
  const double baseline = root.number_or("stereob", root.number_or("camerabf", 0) / cameras[0].matrix.linear.x.x);
  if (cameras.size() == 2 && first_from_second != nullptr) {
    cameras[0].camera_from_rig = Pose{};
    cameras[1].camera_from_rig = inverse(read_pose(*first_from_second));
  } else if (cameras.size() == 1 && baseline > 0 && is_rectified) {
    cameras[0].camera_from_rig = Pose{};
    CameraRecord second = cameras[0];
    second.name = "Camera2";
    second.camera_from_rig = Pose{{}, {-baseline, 0, 0}};
    cameras.push_back(std::move(second));
  }
  return cameras;
}

}  // namespace undistort
