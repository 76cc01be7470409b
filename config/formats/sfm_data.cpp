#include <algorithm>
#include <array>

#include "config/document/text.h"
#include "config/formats/readers.h"
#include "config/formats/values.h"

// OpenMVG's sfm_data.json, and the .sfm files of AliceVision and Meshroom, which descend from it.

namespace undistort {
namespace {

struct SfmModel {
  std::string_view labels;  // OpenMVG's key for the terms, and AliceVision's names.
  const char* lens;
  std::size_t count;
};

// None if the label is unknown. Both list k1 k2 k3 t1 t2.
std::optional<LensSpec> read_sfm_lens(std::string_view label, const Field* terms) {
  constexpr auto models = std::to_array<SfmModel>({{"pinhole none", "pinhole", 0},
                                                   {"distok1 radial1 radialk1", "radtan", 1},
                                                   {"distok3 radial3 radialk3", "radtan", 3},
                                                   {"distot2 brown", "radtan", 5},
                                                   {"fisheye fisheye4", "fisheye", 4},
                                                   {"fisheye1", "fov", 1}});
  const auto model = std::ranges::find_if(models, [&](const SfmModel& m) { return is_among(label, m.labels); });
  if (model == models.end()) return std::nullopt;
  LensSpec lens{model->lens};
  if (terms != nullptr && model->count > 0) lens.coefficients = terms->numbers(model->count);
  if (std::vector<double>& k = lens.coefficients; lens.model == "radtan") {
    k.resize(5);
    k = {k[0], k[1], k[3], k[4], k[2]};
  }
  return lens;
}

using SfmVersion = std::vector<double>;

bool is_before(const SfmVersion& version, const std::array<double, 3>& other) {
  return std::ranges::lexicographical_compare(version, other);
}

// The meaning of focalLength and pixelRatio has changed twice.
Vec2 read_alicevision_focal(const Field& intrinsic, const SfmVersion& version, Size size) {
  if (const Field* pixels = intrinsic.find("pxfocallength")) {
    const std::vector<double> focal = pixels->numbers(pixels->count() == 1 ? 1 : 2);
    return {focal.front(), focal.back()};
  }
  const double focal =
      intrinsic.at("focalLength").positive_number() * size.width / intrinsic.number_or("sensorwidth", 36);
  const double ratio = intrinsic.number_or("pixelratio", 1);
  if (is_before(version, {1, 2, 5})) return {focal, focal / ratio};
  return is_before(version, {1, 2, 11}) ? Vec2{focal, focal * ratio} : Vec2{focal / ratio, focal};
}

// Its distortion is a polynomial in the radius over that of the picture's circle, scaled to leave that circle in place.
void set_alicevision_equidistant(const Field& intrinsic, Size size, CameraRecord& camera) {
  const double sensor_width = intrinsic.number_or("sensorwidth", 36);
  const double millimetres = camera.matrix.linear.x.x * sensor_width / std::max(size.width, size.height);
  const double rim_angle = std::min(sensor_width, intrinsic.number_or("sensorheight", 24)) / millimetres / 2;
  const Field* terms = intrinsic.find("distortionparams");
  camera.lens = {"fisheye", terms != nullptr ? terms->numbers(3) : std::vector<double>{}};
  double at_rim = 1;
  double scale = 1;
  for (double& k : camera.lens.coefficients) {
    at_rim += k;
    scale /= rim_angle * rim_angle;
    k *= scale;
  }
  const Field& radius = intrinsic.at("fisheyeCircleRadius");
  const double focal = radius.positive_number() / rim_angle / at_rim;
  camera.matrix = checked_matrix(radius, focal, focal, camera.matrix.offset.x, camera.matrix.offset.y);
}

CameraRecord read_alicevision_camera(const Field& intrinsic, const SfmVersion& version) {
  const Size size = required_size(intrinsic);
  const Vec2 focal = read_alicevision_focal(intrinsic, version, size);
  const std::vector<double> center = intrinsic.at("principalPoint").numbers(2);
  const double origin = is_before(version, {1, 2, 1}) ? 0 : 0.5;
  CameraRecord camera{.name = intrinsic.at("intrinsicId").text(),
                      .matrix = checked_matrix(intrinsic, focal.x, focal.y, center[0] + origin * size.width,
                                               center[1] + origin * size.height),
                      .size = size};
  const Field& type = intrinsic.at("type");
  const Field* distortion = intrinsic.find("distortiontype");
  const Field& label = distortion != nullptr ? *distortion : type;
  const std::string word = simplified(label.text());
  const bool is_equidistant = simplified(type.text()).starts_with("equidistant");
  const std::optional<LensSpec> lens =
      read_sfm_lens(word, is_equidistant ? nullptr : intrinsic.find("distortionparams"));
  if (is_equidistant && (distortion == nullptr || is_among(word, "none radialk3pt"))) {
    set_alicevision_equidistant(intrinsic, size, camera);
  } else if (lens && !is_equidistant) {
    camera.lens = *lens;
  } else {
    camera.problem = label.path() + ": " + unknown_model_words(label);
  }
  if (const Field* inverse_model = intrinsic.find("undistortiontype");
      inverse_model && intrinsic.word("undistortiontype") != "none")
    camera.problem = inverse_model->path() + ": " + unknown_model_words(*inverse_model);
  return camera;
}

// A view says which of a rig's places its camera has.
std::optional<Pose> find_alicevision_pose(const Field& root, const std::string& intrinsic_id) {
  if (root.find("rigs") == nullptr || root.find("views") == nullptr) return std::nullopt;
  for (const auto& view : root.at("views").children()) {
    if (view->word("intrinsicid") != intrinsic_id || view->find("subposeid") == nullptr) continue;
    for (const auto& rig : root.at("rigs").children()) {
      if (rig->word("rigid") != view->word("rigid")) continue;
      const auto& places = rig->at("subPoses").children();
      const double index = view->at("subPoseId").number();
      if (index < 0 || index >= static_cast<double>(places.size())) return std::nullopt;
      const Field& place = *places[static_cast<std::size_t>(index)];
      if (place.word("status") == "uninitialized") return std::nullopt;
      const Mat3 rotation = transposed(read_rotation(place.at("pose").at("rotation")));  // Listed column by column.
      return Pose{rotation, rotation * read_vector(place.at("pose").at("center")) * -1};
    }
  }
  return std::nullopt;
}

}  // namespace

Cameras read_alicevision(const Field& root) {
  const Field* intrinsics = root.find("intrinsics");
  if (intrinsics == nullptr || intrinsics->children().empty() ||
      intrinsics->children()[0]->find("intrinsicid") == nullptr)
    return {};
  const SfmVersion version = root.at("version").numbers(3);
  Cameras cameras;
  for (const auto& intrinsic : intrinsics->children()) {
    CameraRecord& camera = cameras.emplace_back(read_alicevision_camera(*intrinsic, version));
    camera.camera_from_rig = find_alicevision_pose(root, camera.name);
  }
  return cameras;
}

Cameras read_openmvg(const Field& root) {
  const Field* intrinsics = root.find("sfmdataversion") != nullptr ? root.find("intrinsics") : nullptr;
  if (intrinsics == nullptr) return {};
  Cameras cameras;
  for (const auto& entry : intrinsics->children()) {
    if (entry->find("key") == nullptr) continue;  // An attribute of the list, in XML.
    // Only the first camera of each model carries its name, so the key of the terms tells the model.
    const Field& data = entry->at("value").at("ptr_wrapper").at("data");
    const Field& pinhole = data.find("value0") != nullptr ? data.at("value0") : data;
    const Size size = required_size(pinhole);
    CameraRecord& camera = cameras.emplace_back(CameraRecord{.name = entry->at("key").text(), .size = size});
    if (pinhole.find({"focallength", "principalpoint"}) == nullptr) {
      const double focal = std::max(size.width, size.height) / radians(360);
      camera.lens = {"equirectangular"};
      camera.matrix = camera_matrix(focal, focal, size.width / 2.0, size.height / 2.0);
      continue;
    }
    const Field& focal = pinhole.at("focal_length");
    const std::vector<double> center = pinhole.at("principal_point").numbers(2);
    camera.matrix = checked_matrix(focal, focal.number(), focal.number(), center[0], center[1]);
    for (const auto& terms : data.children()) {
      if (is_among(terms->key(), "value0 width height focallength principalpoint")) continue;
      Field numbers;
      for (const auto& term : terms->children()) {
        if (term->key() != "size") numbers.add_copy("", *term);
      }
      const std::optional<LensSpec> lens =
          read_sfm_lens(terms->key(), terms->find("size") != nullptr ? &numbers : terms.get());
      if (!lens) terms->fail("this lens model is not supported");
      camera.lens = *lens;
    }
  }
  return cameras;
}

}  // namespace undistort
