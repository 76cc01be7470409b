#include "config/document/text.h"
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
  if (type == "kannalabrandt8" || type == "fisheye") {
    camera.lens.model = "fisheye";
    for (const char* term : {"k1", "k2", "k3", "k4"})
      camera.lens.coefficients.push_back(root.at(dotted + term).number());
  } else if (type == "pinhole" || type == "perspective" || type.empty()) {
    camera.lens.model = "radtan";
    for (const char* term : {"k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6"}) {
      camera.lens.coefficients.push_back(root.number_or(simplified(dotted + term), 0));
    }
    const Field* k4 = root.find(simplified(dotted + "k4"));
    if (k4 == nullptr) {
      camera.lens.coefficients.resize(5);
    } else if (k4->number() != 0 && root.find(simplified(dotted + "k5")) == nullptr) {
      k4->fail("k4 without k5 suggests a fisheye; set Camera.type to KannalaBrandt8 if it is one");
    }
  } else if (type != "rectified") {
    fail_unknown_model(*label);
  }
  return camera;
}

}  // namespace

Cameras read_orb_slam(const Field& root) {
  // Older stereo files describe the raw cameras as LEFT.K and RIGHT.K, which read_opencv() takes.
  if (root.find("leftk") != nullptr) return {};
  Cameras cameras;
  for (const char* name : {"Camera", "Camera1", "Camera2"}) {
    if (root.find(simplified(name) + "fx") != nullptr) cameras.push_back(read_orb_slam_camera(root, name));
  }
  if (cameras.empty()) return cameras;

  const Field* first_from_second = root.find({"stereotc1c2", "tlr"});
  const Field* baseline = root.find("stereob");
  if (cameras.size() == 2 && first_from_second != nullptr) {
    cameras[0].camera_from_rig = Pose{};
    cameras[1].camera_from_rig = inverse(read_pose(*first_from_second));
  } else if (cameras.size() == 1 && baseline != nullptr && root.word("cameratype") == "rectified") {
    cameras[0].camera_from_rig = Pose{};
    CameraRecord second = cameras[0];
    second.name = "Camera2";
    second.camera_from_rig = Pose{{}, {-baseline->number(), 0, 0}};
    cameras.push_back(std::move(second));
  }
  return cameras;
}

}  // namespace undistort
