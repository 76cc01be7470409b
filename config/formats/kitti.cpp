#include "config/formats/readers.h"
#include "config/formats/values.h"

namespace undistort {

Cameras read_kitti(const Field& root) {
  Cameras cameras;
  for (char digit = '0'; digit <= '9'; ++digit) {
    const std::string id{'0', digit};
    const Field* matrix = root.find("k" + id);
    // Plain files have a K_01 too.
    if (matrix == nullptr || root.find({"s" + id, "calibtime"}) == nullptr) continue;
    CameraRecord camera{.name = id, .matrix = read_matrix(*matrix), .size = read_size(root.at("S_" + id))};
    camera.lens = {"radtan", root.at("D_" + id).numbers(5)};
    if (const Field* rotation = root.find("r" + id)) {
      camera.camera_from_rig = Pose{read_rotation(*rotation), read_vector(root.at("T_" + id))};
    }
    if (const Field* projection = root.find("prect" + id)) {
      camera.view = read_defined_view(&root.at("R_rect_" + id), *projection);
      if (camera.view) camera.view->size = read_size(root.at("S_rect_" + id));
    }
    cameras.push_back(std::move(camera));
  }
  return cameras;
}

}  // namespace undistort
