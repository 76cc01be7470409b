#include <algorithm>
#include <array>

#include "config/document/text.h"
#include "config/formats/readers.h"
#include "config/formats/values.h"

namespace undistort {
namespace {

constexpr std::string_view nerfstudio_term_keys = "k1 k2 k3 k4 k5 k6 p1 p2 distortionparams";
constexpr std::string_view nerfstudio_fixing_keys = "k1 k2 k3 p1 p2 distortionparams";

// nerfstudio's loader takes the file's value, and a frame's only where there is none. The coefficients go together.
struct FrameValues {
  const Field& frame;
  const Field& shared;
  const Field* fisheye_label;  // Converters may keep the model under a key of their own.

  const Field* find(std::string_view key) const {
    const bool is_term = is_among(key, nerfstudio_term_keys);
    const Field* common = shared.find(key);
    if (is_term && shared.find_among(nerfstudio_fixing_keys) == nullptr)
      return frame.find(key) != nullptr ? frame.find(key) : common;
    return common != nullptr || is_term ? common : frame.find(key);
  }
  double number_or(std::string_view key, double fallback) const {
    const Field* found = find(key);
    return found != nullptr ? found->number() : fallback;
  }
  // The first of the frame's own values that the file's replaces with another.
  const Field* outranked() const {
    for (const auto& own : frame.children()) {
      if (own->key() == "cameramodel" && !own->text().empty() && find("cameramodel")->text() != own->text())
        return own.get();
      if (!is_among(own->key(), "flx fly cx cy w h") && !is_among(own->key(), nerfstudio_term_keys)) continue;
      const Field* used = find(own->key());
      if (own->count() > 0 && own->numbers() != (used != nullptr ? used->numbers() : std::vector<double>(own->count())))
        return own.get();
    }
    return nullptr;
  }
  std::vector<double> numbers_or_zeros(Keys keys) const {
    std::vector<double> numbers;
    for (const std::string_view key : keys) numbers.push_back(number_or(key, 0));
    return numbers;
  }
};

LensSpec read_nerfstudio_lens(const FrameValues& values, CameraRecord& camera) {
  const Field* label = values.find("cameramodel");
  if (label == nullptr) label = values.fisheye_label;
  const Field* flag = values.find("isfisheye");
  if (flag == nullptr) flag = values.find("fisheye");
  const std::string model = label != nullptr ? simplified(label->text()) : "opencv";
  if (model == "equirectangular") return {model};
  if (model == "fullopencv")
    return {"radtan", values.numbers_or_zeros({"k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6"})};
  const Field* list = values.find("distortionparams");
  if (model == "fisheye624" && list != nullptr) return {model, list->numbers(12)};
  const bool is_fisheye = (flag != nullptr && flag->is_true()) || model.ends_with("radialfisheye") ||
                          (label != nullptr && model_for_label(*label) == "fisheye");
  const bool is_known = is_fisheye || is_among(model, "opencv pinhole simplepinhole simpleradial radial") ||
                        model_for_label(*label) == "radtan";

  // Here k4 multiplies r^8.
  const std::vector<double> terms =
      list != nullptr ? list->numbers(6) : values.numbers_or_zeros({"k1", "k2", "k3", "k4", "p1", "p2"});
  const auto [k1, k2, k3, k4, p1, p2] = std::array{terms[0], terms[1], terms[2], terms[3], terms[4], terms[5]};
  if (!is_known) {
    camera.model_question = label->path() + ": " + unknown_model_words(*label);
    if (p1 == 0 && p2 == 0) camera.fisheye_coefficients = {k1, k2, k3, k4};
    return {"", {k1, k2, p1, p2, k3, k4, 0, 0}};
  }
  if (is_fisheye && p1 == 0 && p2 == 0) return {"fisheye", {k1, k2, k3, k4}};
  if (is_fisheye) return {"thin_prism_fisheye", {k1, k2, p1, p2, k3, k4}};
  return k4 == 0 ? LensSpec{"radtan", {k1, k2, p1, p2, k3}} : LensSpec{"metashape", {k1, k2, k3, k4, p2, p1}};
}

// Pixels, from the focal length or from the angle across a side of this length.
std::optional<double> read_nerfstudio_focal(const FrameValues& values, const std::string& axis, double side) {
  if (const Field* focal = values.find("fl" + axis)) return focal->positive_number();
  const Field* angle = values.find("cameraangle" + axis);
  if (angle == nullptr) return std::nullopt;
  if (angle->positive_number() >= std::numbers::pi) angle->fail("must be less than pi");
  return side / (2 * std::tan(angle->number() / 2));
}

CameraRecord read_nerfstudio_camera(const FrameValues& values, const Field& blame) {
  CameraRecord camera{.size = find_size(values.frame)};
  camera.lens = read_nerfstudio_lens(values, camera);
  for (const char* key : {"fthetap1", "latlong", "equirectangular"}) {
    if (const Field* other = values.find(key); other != nullptr && other->is_true())
      camera.problem = other->path() + ": this model of Instant-NGP is not supported";
  }
  if (const Field* own = values.outranked()) {
    camera.notes.push_back("as in nerfstudio, the values at the top of the file outrank a frame's own, such as its " +
                           printable(own->name()));
  }
  if (const Field* pose = values.frame.find("transformmatrix"); pose != nullptr && is_pose(*pose)) {
    // It takes the camera to the world, with y up and z backwards.
    camera.camera_from_rig = inverse(read_pose(*pose) * Pose{{{1, 0, 0}, {0, -1, 0}, {0, 0, -1}}});
  }
  // A frame may have just one side of its own.
  if (const Field* width = values.find("w"), *height = values.find("h"); width != nullptr && height != nullptr) {
    camera.size = checked_size(*width, width->number(), height->number());
  }
  if (const Field* path = values.frame.find("filepath")) camera.name = path->text();

  if (!camera.size && values.find("flx") == nullptr) {
    for (const char* in_pixels : {"fly", "cx", "cy"}) {
      if (const Field* field = values.find(in_pixels)) field->fail("needs w and h, or fl_x, beside it");
    }
    const double focal = read_nerfstudio_focal(values, "x", 1).value_or(0);
    camera.matrix = checked_matrix(blame, focal, focal, 0, 0);
    camera.fits_any_size = true;
    return camera;
  }
  if (!camera.size && (values.find("cx") == nullptr || values.find("cy") == nullptr))
    blame.fail("needs cx and cy, or w and h");
  const Size size = camera.size.value_or(Size{});
  double fx = read_nerfstudio_focal(values, "x", size.width).value_or(0);
  double fy = read_nerfstudio_focal(values, "y", size.height).value_or(fx);
  // A panorama's focal lengths are only placeholders.
  if (camera.lens.model == "equirectangular") {
    fx = size.width / radians(360);
    fy = size.height / radians(180);
  }
  camera.matrix = with_integer_centers(checked_matrix(blame, fx, fy, values.number_or("cx", size.width / 2.0),
                                                      values.number_or("cy", size.height / 2.0)));
  return camera;
}

}  // namespace

Cameras read_nerfstudio(const Field& root) {
  const Keys focal_keys{"flx", "cameraanglex"};
  const Field* shared_focal = root.find(focal_keys);
  if (shared_focal == nullptr && root.find("frames") == nullptr) return {};
  const ModelClaim claim = find_model_claim(root, {});
  const Field* label = claim.model == "fisheye" && model_for_label(*claim.label) == "fisheye" ? claim.label : nullptr;
  Cameras cameras;
  if (const Field* frames = root.find("frames")) {
    for (const auto& frame : frames->children()) {
      const Field* own_focal = frame->find(focal_keys);
      if (own_focal == nullptr && shared_focal == nullptr) continue;
      cameras.push_back(
          read_nerfstudio_camera({*frame, root, label}, own_focal != nullptr ? *own_focal : *shared_focal));
    }
  }
  if (cameras.empty() && shared_focal != nullptr)
    cameras.push_back(read_nerfstudio_camera({root, root, label}, *shared_focal));
  return cameras;
}

}  // namespace undistort
