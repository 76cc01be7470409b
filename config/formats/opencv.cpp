#include <algorithm>
#include <array>

#include "config/formats/readers.h"
#include "config/formats/values.h"
#include "warp/error.h"

// Nobody prescribes these files' keys. A key is a stem, such as `K` or `dist_coeffs`, and perhaps a tag before or after
// it that tells the cameras of a rig apart: `M1`, `left_camera_matrix`, `distR`.

namespace undistort {
namespace {

using Stems = std::span<const std::string_view>;

constexpr auto matrix_stems = std::to_array<std::string_view>(
    {"cameramatrix", "k", "mtx", "m", "intrinsicmatrix", "intrinsicsmatrix", "intrinsics", "intrinsic", "cammatrix",
     "cameramat", "cammat", "cameramtx", "cammtx", "cameraintrinsics", "calibrationmatrix", "kmatrix", "matrix", "cm"});
constexpr auto distortion_stems = std::to_array<std::string_view>({"distortioncoefficients",
                                                                   "distortioncoeffs",
                                                                   "distcoeffs",
                                                                   "d",
                                                                   "dist",
                                                                   "distortion",
                                                                   "distcoeff",
                                                                   "distcoefs",
                                                                   "distcoef",
                                                                   "distcoefficients",
                                                                   "distortioncoefficient",
                                                                   "distortioncoeff",
                                                                   "distortioncoefs",
                                                                   "distortioncoef",
                                                                   "distortionparameters",
                                                                   "distortionparams",
                                                                   "distortionvector",
                                                                   "distortionmatrix",
                                                                   "distortions",
                                                                   "cameradistortion",
                                                                   "distmatrix",
                                                                   "coeffs",
                                                                   "dc",
                                                                   "kc"});
constexpr auto rectification_stems = std::to_array<std::string_view>({"rectificationmatrix", "rectification", "r"});
constexpr auto projection_stems = std::to_array<std::string_view>({"projectionmatrix", "projection", "p"});
constexpr auto camera_tags = std::to_array<std::string_view>(
    {"", "0", "1", "2", "3", "4", "left", "right", "l", "r", "rgb", "color", "depth", "ir", "cam0", "cam1", "cam2"});

// The children of one field that belong to one camera.
struct TaggedFields {
  const Field& holder;
  std::string tag;

  // `least` keeps the coefficients k1 and p1 from being taken for the matrices K1 and P1.
  const Field* find(Stems stems, std::size_t least = 0) const {
    for (const std::string_view stem : stems) {
      for (const std::string& key : {std::string(stem) + tag, tag + std::string(stem)}) {
        if (const Field* field = holder.find(key); field != nullptr && field->count() >= least) return field;
      }
    }
    return nullptr;
  }

  // An empty list says that there is no distortion.
  bool mentions(Stems stems) const {
    return std::any_of(holder.children().begin(), holder.children().end(), [&](const auto& child) {
      return std::any_of(stems.begin(), stems.end(),
                         [&](auto stem) { return child->key() == std::string(stem) + tag; });
    });
  }
};

bool is_opencv_count(std::size_t count) { return count == 4 || count == 5 || count == 8 || count == 12 || count == 14; }

bool key_has(const Field& field, Keys parts) {
  return std::any_of(parts.begin(), parts.end(),
                     [&](auto part) { return field.key().find(part) != std::string::npos; });
}

// Coefficients under an unusual name: the only list that is called something like distortion. NumPy calls the arrays
// that it was given no names for arr_0, arr_1...
const Field* find_unusual_distortion(const Field& holder) {
  std::vector<const Field*> lists;
  for (const auto& child : holder.children()) {
    if (key_has(*child, {"dist"}) ? child->count() > 1
                                  : child->key().starts_with("arr") && is_opencv_count(child->count())) {
      lists.push_back(child.get());
    }
  }
  const bool is_sure = lists.size() == 1 && is_opencv_count(lists[0]->count()) &&
                       !key_has(*lists[0], {"undist", "inv", "radial", "distance", "std", "model"});
  return is_sure ? lists[0] : nullptr;
}

// A camera matrix under an unusual name: the only one beside the coefficients, apart from any for the output.
std::optional<Affine2> find_unusual_matrix(const Field& holder) {
  if (TaggedFields{holder, ""}.find(distortion_stems) == nullptr && find_unusual_distortion(holder) == nullptr)
    return std::nullopt;
  std::vector<Affine2> matrices;
  for (const auto& child : holder.children()) {
    if (child->count() != 9 || key_has(*child, {"new", "opt", "rect", "undist", "proj"})) continue;
    try {
      if (const Affine2 matrix = read_matrix(*child); matrix.offset.x >= 1) matrices.push_back(matrix);
    } catch (const UsageError&) {
      continue;  // Nine other values, such as a rotation.
    }
  }
  return matrices.size() == 1 ? std::optional(matrices[0]) : std::nullopt;
}

std::string opencv_model(const Field& holder) {
  if (const Field* label = holder.find({"distortionmodel", "distortiontype", "distmodel"})) {
    const std::optional<std::string> model = model_for_label(*label);
    if (!model) fail_unknown_model(*label);
    if (!model->empty() && model != "pinhole" && !(model == "radtan" && holder.find("xi"))) return *model;
    if (model == "pinhole" && holder.word("distortionmodel") == "none") return *model;
  }
  if (holder.find("xi") != nullptr) return "unified";
  if (const Field* flag = holder.find({"fisheyemodel", "isfisheye", "usefisheye", "fisheye"});
      flag != nullptr && flag->children().empty()) {
    return flag->is_true() ? "fisheye" : "radtan";
  }
  // These often hold a product's name, and `pinhole` goes with either kind of distortion.
  for (const char* key : {"cameramodel", "lensmodel", "model", "modeltype", "cameratype", "lenstype", "type"}) {
    const Field* label = holder.find(key);
    std::string model = label != nullptr ? model_for_label(*label).value_or("") : "";
    if (!model.empty() && model != "pinhole") return model;
  }
  return holder.parent() != nullptr ? opencv_model(*holder.parent()) : "";
}

std::vector<double> named_coefficients(const Field& holder, const std::string& model) {
  for (const char* key : {"k0", "p0", "p3", "t1"}) {
    if (holder.number_or(key, 0) != 0)
      holder.at(key).fail("OpenCV has no such coefficient; its names are k1, k2, p1, p2, k3...");
  }
  if (model == "fisheye") {
    for (const char* key : {"p1", "p2", "k5"}) {
      if (holder.number_or(key, 0) != 0) holder.at(key).fail("OpenCV's fisheye has only k1 to k4");
    }
    return holder.numbers_or_zeros({"k1", "k2", "k3", "k4"});
  }
  if (model == "double_sphere") return {holder.at("xi").number(), holder.at("alpha").number()};
  if (model == "extended_unified") return {holder.at("alpha").number(), holder.at("beta").number()};
  if (holder.find("k1") == nullptr)
    holder.fail("alpha alone does not say which lens model this is; add distortion_model");
  if (holder.find("k4") != nullptr && holder.find("k5") == nullptr &&
      (holder.find("p1") == nullptr || holder.number_or("k4", 0) != 0)) {
    holder.at("k4").fail(
        "k4 without k5 suggests a fisheye; add distortion_model: equidistant to the file if it is one");
  }
  return holder.numbers_or_zeros(
      {"k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6", "s1", "s2", "s3", "s4", "taux", "tauy"});
}

void read_opencv_lens(const TaggedFields& fields, CameraRecord& camera) {
  LensSpec& lens = camera.lens;
  lens.model = opencv_model(fields.holder);
  const Field* list = fields.find(distortion_stems);
  if (list == nullptr && fields.tag.empty()) list = find_unusual_distortion(fields.holder);
  if (list != nullptr) {
    // distortion: {model: ..., coeffs: [...]}
    if (const Field* label = list->find({"model", "type", "distortionmodel"})) {
      const std::optional<std::string> model = model_for_label(*label);
      if (!model) fail_unknown_model(*label);
      if (!model->empty() && model != "pinhole" && lens.model != "unified") lens.model = *model;
    }
    if (const Field* inner = list->find({"coeffs", "coefficients", "parameters", "params", "values"})) list = inner;
  }
  const Field& named = list != nullptr ? *list : fields.holder;
  const bool has_names = fields.tag.empty() && named.find({"k1", "alpha"}) != nullptr;
  if (has_names) {
    lens.coefficients = named_coefficients(named, lens.model);
  } else if (list != nullptr) {
    lens.coefficients = list->numbers();
    const std::size_t count = lens.coefficients.size();
    if ((lens.model.empty() || lens.model == "radtan") && count > 0 && !is_opencv_count(count)) {
      list->fail("expected 4, 5, 8, 12 or 14 coefficients, found " + std::to_string(count));
    }
    if (lens.model == "fisheye" && count < 4) list->fail("expected 4 coefficients, found " + std::to_string(count));
  } else if (!fields.mentions(distortion_stems) && lens.model != "pinhole") {
    camera.problem = "there is a camera matrix, but no distortion_coefficients";
  }
  if (const Field* xi = fields.holder.find("xi"); xi != nullptr && lens.model == "unified") {
    if (has_names) lens.coefficients.resize(5);
    lens.coefficients.insert(lens.coefficients.begin(), xi->number());
  }
}

// A ROS message gives the full sensor's numbers, and the window that the frames show.
void apply_ros_window(const Field& holder, CameraRecord& camera) {
  const Field* window = holder.find("roi");
  if (window == nullptr || window->find("xoffset") == nullptr || window->number_or("width", 0) == 0) return;
  const Vec2 corner{window->at("x_offset").number(), window->at("y_offset").number()};
  camera.size = read_size(*window);
  camera.matrix.offset = camera.matrix.offset - corner;
  if (camera.view) camera.view->matrix.offset = camera.view->matrix.offset - corner;
}

CameraRecord read_opencv_camera(const TaggedFields& fields, const Affine2& matrix) {
  const Field& holder = fields.holder;
  CameraRecord camera{.name = fields.tag.empty() ? holder.name() : fields.tag,
                      .matrix = matrix,
                      .size = find_size(holder, fields.tag, matrix.offset)};
  if (const Field* name = holder.find({"cameraname", "name"}); name && fields.tag.empty()) camera.name = name->text();
  // OpenCV counts M1 and M2 from 1, which as names would shadow the indices.
  if (fields.tag.size() == 1 && fields.tag[0] <= '9') camera.name = "M" + fields.tag;
  read_opencv_lens(fields, camera);
  if (const Field* projection = fields.find(projection_stems, 2)) {
    camera.view = read_defined_view(fields.find(rectification_stems), *projection);
  }
  if (const Field* turns = holder.find("quarterturns")) {
    if (turns->number() < 0 || turns->number() > 3) turns->fail("must be 0 to 3");
    camera.quarter_turns = static_cast<int>(turns->number());
  }
  if (const Field* turn = holder.find("sourcefromview")) {
    camera.source_from_view = read_rotation(*turn);
    if (!is_rotation(*camera.source_from_view)) turn->fail("not a rotation");
  }
  apply_ros_window(holder, camera);
  return camera;
}

Affine2 read_spelt_out_matrix(const Field& holder) {
  const Affine2 k = read_named_matrix(holder);
  return checked_matrix(holder.at("fx"), k.linear.x.x, k.linear.y.y, k.offset.x, k.offset.y,
                        holder.number_or("skew", 0));
}

std::optional<Affine2> find_opencv_matrix(const TaggedFields& fields) {
  for (const std::string_view& stem : matrix_stems) {
    const Field* field = fields.find({&stem, 1}, 2);
    if (field == nullptr) continue;
    // Short names mean other things too, so alone they count only if they look the part.
    const bool is_expected = stem == "cameramatrix" || fields.find(distortion_stems) != nullptr;
    if (field->find("fx") != nullptr) {
      if (is_expected) return read_spelt_out_matrix(*field);
    } else if (field->find(matrix_stems[0]) == nullptr && (is_expected || (stem == "k" && field->count() == 9))) {
      return read_matrix(*field);
    }
  }
  if (fields.tag.empty() && fields.holder.find("fx") != nullptr) return read_spelt_out_matrix(fields.holder);
  return std::nullopt;
}

void collect_opencv_cameras(const Field& holder, Cameras& cameras) {
  if (holder.children().empty()) return;
  const std::size_t before = cameras.size();
  if (!holder.children().front()->name().empty()) {
    for (const std::string_view tag : camera_tags) {
      const TaggedFields fields{holder, std::string(tag)};
      if (const std::optional<Affine2> matrix = find_opencv_matrix(fields)) {
        cameras.push_back(read_opencv_camera(fields, *matrix));
      }
    }
  }
  if (cameras.size() == before) {
    for (const auto& child : holder.children()) collect_opencv_cameras(*child, cameras);
  }
  if (cameras.size() == before) {
    if (const std::optional<Affine2> matrix = find_unusual_matrix(holder))
      cameras.push_back(read_opencv_camera({holder, ""}, *matrix));
  }

  // cv::stereoCalibrate: x2 = R x1 + T.
  if (cameras.size() != before + 2 || cameras.back().camera_from_rig) return;
  if (cameras[before].name == "right" && cameras.back().name == "left") std::swap(cameras[before], cameras.back());
  const Field* rotation = holder.find({"r", "rotation", "rotationmatrix", "rot"});
  const Field* translation = holder.find({"t", "translation", "translationvector", "trans"});
  if (rotation != nullptr && translation != nullptr) {
    cameras[before].camera_from_rig = Pose{};
    cameras.back().camera_from_rig = Pose{read_rotation(*rotation), read_vector(*translation)};
  }
}

}  // namespace

Cameras read_opencv(const Field& root) {
  Cameras cameras;
  collect_opencv_cameras(root, cameras);
  return cameras;
}

}  // namespace undistort
