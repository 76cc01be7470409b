#include <algorithm>
#include <array>
#include <set>

#include "config/document/text.h"
#include "config/formats/readers.h"
#include "config/formats/values.h"

// Formats that give each number a key of its own, and so differ only in a row of the table below.

namespace undistort {
namespace {

enum class MatrixUnits : std::uint8_t {
  pixels,
  shares_of_sides,     // From the frame's corner.
  longer_side,         // From the frame's middle.
  pixels_from_middle,  // The principal point is an offset.
};

// In these lists, spaces separate values and `|` the keys that one value may have. `key#2` is an item of a list, and
// `-` is a value that the format lacks. A value that is absent is 0.
struct LayoutModel {
  std::string_view labels;  // `-` for a camera without one.
  const char* lens;
  std::string_view terms;
  std::optional<MatrixUnits> units{};
};

struct Layout {
  const char* format;
  std::string_view witnesses;  // Keys that all of its cameras have.
  std::string_view label_keys;
  std::string_view matrix;  // fx, fy, cx, cy and skew. Without fy, it is fx times `aspect_ratio`.
  MatrixUnits units;
  std::vector<LayoutModel> models;
  // What is particular to it. Returns false to leave the camera out.
  bool (*finish)(const Field& holder, CameraRecord& camera) = nullptr;
};

bool finish_opensfm(const Field& holder, CameraRecord& camera) {
  // In a rig, each shot names its camera and its place in the rig.
  const Field* scene = holder.parent() != nullptr ? holder.parent()->parent() : nullptr;
  const Field* instances = scene != nullptr ? scene->find("riginstances") : nullptr;
  if (instances == nullptr || scene->find("rigcameras") == nullptr || scene->find("shots") == nullptr) return true;
  for (const auto& instance : instances->children()) {
    const Field* places = instance->find("rigcameraids");
    if (places == nullptr || places->children().size() < 2) continue;
    for (const auto& place : places->children()) {
      const Field* shot = scene->at("shots").find(place->key());
      if (shot == nullptr || shot->word("camera") != holder.key()) continue;
      const Field& pose = scene->at("rig_cameras").at(place->text());
      camera.camera_from_rig = Pose{read_rotation(pose.at("rotation")), read_vector(pose.at("translation"))};
      return true;
    }
  }
  return true;
}

bool finish_openicc(const Field& holder, CameraRecord& camera) {
  camera.name.clear();
  if (camera.lens.model != "division") return true;
  // Its division model works in pixels, and is round there even if the focal lengths differ.
  const double focal = holder.at("focal_length").number();
  camera.lens.coefficients[0] *= focal * focal;
  camera.lens.coefficients.push_back(camera.matrix.linear.y.y / focal - 1);
  return true;
}

// A camera lists its calibration without distortion beside the one with it.
bool finish_visp(const Field& holder, CameraRecord& camera) {
  const Field* owner = holder.parent();
  if (owner == nullptr || !is_among(holder.key(), "model camera intrinsics")) return true;
  const Field* name = owner->find("name");
  camera.name = name != nullptr ? name->text() : owner->name();
  if (!camera.camera_from_rig) camera.camera_from_rig = find_named_pose(*owner);
  return holder.key() != "model" || camera.lens.model != "pinhole" ||
         std::ranges::none_of(owner->children(), [](const auto& other) {
           return other->key() == "model" && other->find({"kud", "k1"}) != nullptr;
         });
}

bool finish_woodscape(const Field& holder, CameraRecord& camera) {
  for (double& term : camera.lens.coefficients) term /= camera.matrix.linear.x.x;
  const Field& file = holder.parent() != nullptr ? *holder.parent() : holder;
  if (const Field* name = file.find("name")) camera.name = name->text();
  if (const Field* pose = file.find("extrinsic")) {
    const std::vector<double> q = pose->at("quaternion").numbers(4);
    camera.camera_from_rig =
        inverse(Pose{quaternion_rotation(q[3], {q[0], q[1], q[2]}), read_vector(pose->at("translation"))});
  }
  return true;
}

const std::vector<Layout>& tabled_layouts() {
  using enum MatrixUnits;
  static const std::vector<LayoutModel> opensfm{
      {"- perspective brown radial simpleradial", "radtan", "k1 k2 p1 p2 k3"},
      {"spherical equirectangular", "equirectangular", ""},
      {"fisheye fisheyeopencv", "fisheye", "k1 k2 k3 k4"},
      {"fisheye62 fisheye624", "thin_prism_fisheye", "k1 k2 p1 p2 k3 k4 s0 s2 k5 k6 s1 s3"}};
  static const std::vector<Layout> layouts{
      {"OpenSfM or OpenDroneMap", "width focal|focalx|projectiontype", "projectiontype", "focalx|focal focaly cx cy -",
       longer_side, opensfm, finish_opensfm},
      {"OpenICC",
       "principalptx",
       "intrinsictype",
       "focallength - principalptx principalpty skew",
       pixels,
       {{"pinhole", "radtan", "radialdistortion1 radialdistortion2 - -"},
        {"pinholeradialtangential", "radtan",
         "radialdistortion1 radialdistortion2 tangentialdistortion1 tangentialdistortion2 radialdistortion3"},
        {"fisheye", "fisheye", "radialdistortion1 radialdistortion2 radialdistortion3 radialdistortion4"},
        {"divisionundistortion", "division", "divundistdistortion"},
        {"doublesphere", "double_sphere", "xi alpha"},
        {"extendedunified", "extended_unified", "alpha beta"}},
       finish_openicc},
      {"vikit",
       "camfx cammodel",
       "cammodel",
       "camfx camfy camcx camcy skew|camskew",
       pixels,
       {{"pinhole pinholeradtan pinholeradialtangential pinholenodistortion", "radtan",
         "camd0 camd1 camd2 camd3 camd4"},
        {"equidistantcamera pinholeequidistant", "fisheye", "k1|camd0 k2|camd1 k3|camd2 k4|camd3"},
        {"polynomialcamera", "radius_polynomial", "k2 k3 k4 k5 k6 k7"},
        {"atan pinholeatan", "fov", "camd0", shares_of_sides}}},
      {"ViSP",
       "u0 px",
       "type model",
       "px py u0 v0 -",
       pixels,
       {{"- perspectiveprojwithoutdistortion perspectivewithoutdistortion", "pinhole", ""},
        {"perspectiveprojwithdistortion perspectivewithdistortion", "radtan", "kud - - -"},
        {"projwithkannalabrandtdistortion kannalabrandtdistortion", "fisheye",
         "k1|distcoeffs#0 k2|distcoeffs#1 k3|distcoeffs#2 k4|distcoeffs#3"}},
       finish_visp},
      {"WoodScape",
       "cxoffset k1",
       "model",
       "k1 - cxoffset cyoffset -",
       pixels_from_middle,
       {{"- radialpoly", "radius_polynomial", "k2 k3 k4 k5 k6 k7"}},
       finish_woodscape}};
  return layouts;
}

// Reads a camera's values, and keeps track of them so that no coefficient is passed over.
class LayoutValues {
 public:
  explicit LayoutValues(const Field& holder) : holder_(holder) {}

  std::vector<std::optional<double>> read(std::string_view list) {
    std::vector<std::optional<double>> values;
    for (const std::string_view keys : split(list)) values.push_back(read_one(keys));
    return values;
  }

  const Field* unread_coefficient() const {
    for (const auto& child : holder_.children()) {
      const std::string& key = child->key();
      const bool is_term = key.size() == 2 ? has_any(key.substr(0, 1), "k p s d") && parse_number(key.substr(1))
                                           : key == "kud" || key.starts_with("camd") || has_any(key, "dist coef");
      if (!is_term || used_.contains(child.get()) || (child->children().empty() && !parse_number(child->text())))
        continue;
      if (std::ranges::any_of(child->numbers(), [](double term) { return term != 0; })) return child.get();
    }
    return nullptr;
  }

 private:
  std::optional<double> read_one(std::string_view keys) {
    for (const std::string_view key : split(keys, "|")) {
      const std::size_t mark = key.find('#');
      const Field* field = holder_.find(key.substr(0, mark));
      if (field == nullptr) continue;
      used_.insert(field);
      if (mark == std::string_view::npos) return field->number();
      const std::size_t index = key.back() - '0';
      if (index < field->count()) return field->numbers()[index];
    }
    return std::nullopt;
  }

  const Field& holder_;
  std::set<const Field*> used_;
};

Affine2 read_layout_matrix(const Field& holder, const Layout& layout, const LayoutModel& model, LayoutValues& values) {
  const MatrixUnits units = model.units.value_or(layout.units);
  const bool is_panorama = std::string_view(model.lens) == "equirectangular";
  const std::vector<std::optional<double>> v = values.read(layout.matrix);
  const std::vector<std::string_view> keys = split(layout.matrix);
  for (const std::size_t needed : {0, 2, 3}) {
    if (!v[needed] && units != MatrixUnits::longer_side) holder.at(keys[needed]);
  }
  const double fx = is_panorama ? 1 / radians(360) : v[0].value_or(0);
  Affine2 k = camera_matrix(fx, v[1].value_or(fx * holder.number_or("aspectratio", 1)), v[2].value_or(0),
                            v[3].value_or(0), v[4].value_or(0));
  if (units != MatrixUnits::pixels) {
    const Size size = required_size(holder);
    const double unit = units == MatrixUnits::longer_side ? std::max(size.width, size.height) : 1;
    k = units == MatrixUnits::shares_of_sides ? from_shares(k, size)
                                              : Affine2{{{unit, 0}, {0, unit}}, frame_center(size)} * k;
  }
  return checked_matrix(holder, k);
}

// None if the holder's keys belong to another format after all.
std::optional<CameraRecord> read_layout_camera(const Field& holder, const Layout& layout) {
  const Field* label = holder.find_among(layout.label_keys);
  if (label == nullptr && holder.parent() != nullptr && layout.label_keys == "intrinsictype")
    label = holder.parent()->find_among(layout.label_keys);
  const std::string word = label != nullptr ? simplified(label->text()) : "-";
  const auto model =
      std::ranges::find_if(layout.models, [&](const LayoutModel& m) { return is_among(word, m.labels); });
  CameraRecord camera{.name = holder.name(), .size = find_size(holder), .camera_from_rig = find_named_pose(holder)};
  if (model == layout.models.end()) {
    if (label == nullptr) return std::nullopt;
    camera.problem = label->path() + ": " + unknown_model_words(*label);
    return camera;
  }

  LayoutValues values(holder);
  camera.matrix = read_layout_matrix(holder, layout, *model, values);
  camera.lens.model = model->lens;
  for (const std::optional<double> term : values.read(model->terms))
    camera.lens.coefficients.push_back(term.value_or(0));
  if (const Field* unread = values.unread_coefficient()) {
    camera.problem = unread->path() + ": " + layout.format + " has no such coefficient in this model";
  }
  return layout.finish == nullptr || layout.finish(holder, camera) ? std::optional(camera) : std::nullopt;
}

bool is_of_layout(const Field& holder, const Layout& layout) {
  const auto has = [&](std::string_view keys) {
    return std::ranges::any_of(split(keys, "|"), [&](std::string_view key) { return holder.find(key) != nullptr; });
  };
  if (!std::ranges::all_of(split(layout.witnesses), has)) return false;
  if (layout.units != MatrixUnits::longer_side) return true;
  // Plain files have these keys too, but in pixels.
  constexpr double longest_relative_focal = 30;
  const Field* focal = holder.find({"focalx", "focal"});
  if (focal == nullptr)
    return is_among(holder.word("projectiontype"), "spherical equirectangular") && holder.find({"fx", "k"}) == nullptr;
  return holder.find({"k1", "projectiontype"}) != nullptr && focal->count() == 1 &&
         focal->number() < longest_relative_focal && std::abs(holder.number_or("cx", 0)) < 1;
}

}  // namespace

Cameras read_tabled_layout(const Field& root, std::string& format) {
  for (const Layout& layout : tabled_layouts()) {
    Cameras cameras;
    for (const Field* holder : root.holders_of(split(layout.witnesses)[0])) {
      if (!is_of_layout(*holder, layout)) continue;
      if (std::optional<CameraRecord> camera = read_layout_camera(*holder, layout))
        cameras.push_back(std::move(*camera));
    }
    if (cameras.empty()) continue;
    format = layout.format;
    return cameras;
  }
  return {};
}

}  // namespace undistort
