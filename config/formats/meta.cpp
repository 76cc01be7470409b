#include <algorithm>
#include <array>

#include "config/document/text.h"
#include "config/formats/readers.h"
#include "config/formats/values.h"

// Meta's Aria glasses and Quest headsets: a device's own calibration, and the cameras of the HOT3D data sets.

namespace undistort {
namespace {

void read_meta_lens(const Field& label, const Field& parameters, CameraRecord& camera) {
  struct Model {
    std::string_view labels;
    const char* lens;
    std::size_t term_count;
  };
  constexpr auto models = std::to_array<Model>({{"fisheye624 fisheyeradtanthinprism", "fisheye624", 12},
                                                {"fisheye62", "fisheye624", 8},
                                                {"kannalabrandtk3", "fisheye", 4},
                                                {"spherical", "equidistant", 0},
                                                {"linear pinholeplane", "pinhole", 0}});
  const std::string word = simplified(label.text().substr(label.text().rfind('.') + 1));
  const auto model = std::ranges::find_if(models, [&](const Model& m) { return is_among(word, m.labels); });
  if (model == models.end()) fail_unknown_model(label);
  // Aria has one focal length, and Quest two.
  const bool has_one_focal = parameters.count() == model->term_count + 3;
  std::vector<double> values = parameters.numbers(model->term_count + (has_one_focal ? 3 : 4));
  if (has_one_focal) values.insert(values.begin(), double{values[0]});
  camera.matrix = checked_matrix(parameters, values);
  camera.lens = {model->lens, {values.begin() + 4, values.end()}};
}

Pose read_meta_pose(const Field& pose) {
  const Field* quaternion = pose.find({"unitquaternion", "quaternionwxyz"});
  const Field* translation = pose.find({"translation", "translationxyz"});
  if (quaternion == nullptr || translation == nullptr) return read_pose(pose);
  const std::vector<double> q = quaternion->numbers(4);
  return {quaternion_rotation(q[0], {q[1], q[2], q[3]}), read_vector(*translation)};
}

// Aria's own file may leave out the sizes. These are its sensors', in both generations.
std::optional<Size> aria_sensor_size(Vec2 center) {
  for (const Size size : {Size{640, 480}, {2880, 2880}, {1408, 1408}, {512, 512}, {4032, 3024}, {400, 400}}) {
    if (offset_from_middle(center, size) < 0.05) return size;
  }
  return std::nullopt;
}

}  // namespace

Cameras read_meta(const Field& root) {
  Cameras cameras;
  const auto add = [&](const Field& holder, const Field& label, const Field& parameters) {
    CameraRecord& camera = cameras.emplace_back();
    read_meta_lens(label, parameters, camera);
    if (const Field* name = holder.find("label")) camera.name = name->text();
    const Field* configuration = holder.find("configdata");
    camera.size = find_size(configuration != nullptr ? *configuration : holder);
    if (!camera.size) camera.size = aria_sensor_size(camera.matrix.offset);
    if (const Field* pose = holder.find({"tdevicecamera", "tdevicefromcamera"}))
      camera.camera_from_rig = inverse(read_meta_pose(*pose));
  };
  for (const Field* holder : root.holders_of("projectionmodeltype"))
    add(*holder, holder->at("projectionModelType"), holder->at("projectionParams"));
  for (const Field* holder : root.holders_of("tdevicecamera")) {
    if (const Field* projection = holder->find("projection"))
      add(*holder, projection->at("Name"), projection->at("Params"));
  }
  // The smaller recordings of the first Aria's colour camera leave out a margin.
  for (const CameraRecord& whole : Cameras(cameras)) {
    if (whole.size != Size{2880, 2880}) continue;
    const std::string name = whole.name + "-1408";
    cameras.push_back(windowed(whole, name, {32, 32}, {2816, 2816}));
    std::ranges::find(cameras, whole.name, &CameraRecord::name)
        ->notes.push_back("frames of 1408x1408 or 704x704 show less of the sensor, and need --camera " +
                          printable(name));
  }
  return cameras;
}

}  // namespace undistort
