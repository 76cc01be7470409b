#include <algorithm>

#include "config/document/text.h"
#include "config/formats/opencv_lens.h"
#include "config/formats/readers.h"
#include "config/formats/values.h"

// Kalibr's camchain and its kin, whose `intrinsics` are a model's shape parameters and then fx fy cx cy.

namespace undistort {
namespace {

// The distortion that follows a model that bends rays by itself. Only Mei's may have any.
void append_kalibr_distortion(const Field* label, const Field* terms, const Field& holder, LensSpec& lens) {
  std::optional<std::string> distortion = terms != nullptr ? "" : "pinhole";
  if (label != nullptr) distortion = model_for_label(*label);
  if (!distortion) fail_unknown_model(*label);
  if (distortion == "pinhole") return;
  if (lens.model != "unified" || (distortion != "radtan" && !distortion->empty())) {
    if (label != nullptr) label->fail("does not go with this camera_model");
    return;
  }
  if (terms == nullptr) holder.fail("distortion_coeffs is missing");
  for (const double term : terms->numbers(terms->count() == 5 ? 5 : 4)) lens.coefficients.push_back(term);
}

CameraRecord read_kalibr_camera(const Field& holder, const std::string& projection, const Field* label,
                                const Field* terms) {
  const std::size_t shape_count = projection == "unified"                                  ? 1
                                  : is_among(projection, "double_sphere extended_unified") ? 2
                                                                                           : 0;
  const Field& intrinsics = holder.at("intrinsics");
  const std::vector<double> values = intrinsics.numbers(shape_count + 4);
  CameraRecord camera{.name = holder.name(), .matrix = checked_matrix(intrinsics, std::span(values).last(4))};
  camera.size = find_size(holder, camera.matrix.offset);
  if (shape_count > 0) {
    camera.lens = {projection, values};
    camera.lens.coefficients.resize(shape_count);
    append_kalibr_distortion(label, terms, holder, camera.lens);
  } else if (label != nullptr && terms != nullptr &&
             (model_for_label(*label) == "fov" || (simplified(label->text()) == "fisheye" && terms->count() == 1))) {
    camera.lens = {"fov", terms->numbers(1)};  // SVO and maplab call this one a fisheye.
  } else {
    read_opencv_lens(holder, nullptr, camera);
    if (terms == nullptr && !camera.problem.empty()) holder.fail("distortion_coeffs is missing");
  }
  return camera;
}

// OCamCalib's five direct terms, the centre and c d e; then an inverse polynomial and a mask.
CameraRecord read_svo_omni_camera(const Field& holder) {
  const Field& intrinsics = holder.at("intrinsics");
  const std::vector<double> v = intrinsics.numbers(24);
  CameraRecord camera{.size = find_size(holder)};
  set_scaramuzza_lens(camera, intrinsics, std::span(v).first(5), {{{1, v[9]}, {v[8], v[7]}}, {v[5], v[6]}});
  return camera;
}

}  // namespace

Cameras read_kalibr(const Field& root) {
  Cameras cameras;
  for (const Field* holder : root.holders_of("intrinsics")) {
    const Field* intrinsics = holder->find("intrinsics");
    const bool is_list = intrinsics != nullptr && intrinsics->count() <= 8 &&
                         (intrinsics->children().empty() || intrinsics->children()[0]->name().empty() ||
                          intrinsics->find("data") != nullptr);
    if (!is_list || holder->find({"cameramodel", "distortionmodel"}) == nullptr) continue;
    const Field* kind = holder->find("cameramodel");
    const std::optional<std::string> projection = kind != nullptr ? model_for_label(*kind) : "pinhole";
    if (!projection && intrinsics->count() != 4) fail_unknown_model(*kind);
    CameraRecord camera =
        read_kalibr_camera(*holder, projection.value_or(""), holder->find("distortionmodel"), find_distortion(*holder));

    const Field* from_previous = holder->find("tcncnm1");
    if (from_previous != nullptr && !cameras.empty()) {
      if (!cameras.back().camera_from_rig) cameras.back().camera_from_rig = Pose{};
      camera.camera_from_rig = read_pose(*from_previous) * *cameras.back().camera_from_rig;
    } else {
      camera.camera_from_rig = find_named_pose(*holder);
    }
    cameras.push_back(std::move(camera));
  }
  return cameras;
}

Cameras read_svo(const Field& root) {
  Cameras cameras;
  for (const Field* holder : root.holders_of("intrinsics")) {
    const Field* intrinsics = holder->find("intrinsics");
    if (intrinsics == nullptr || intrinsics->find("data") == nullptr || intrinsics->count() == 9 ||
        holder->find("type") == nullptr)
      continue;
    const std::string type = holder->word("type");
    if (!is_among(type, "pinhole omni unifiedprojection")) fail_unknown_model(holder->at("type"));
    const Field* distortion = holder->find("distortion");
    const auto part = [&](std::string_view key) { return distortion != nullptr ? distortion->find(key) : nullptr; };
    CameraRecord camera = type == "omni" ? read_svo_omni_camera(*holder)
                                         : read_kalibr_camera(*holder, type == "pinhole" ? type : "unified",
                                                              part("type"), part("parameters"));
    const Field* name = holder->find({"label", "topic"});
    camera.name = name != nullptr ? name->text() : "";
    if (holder->parent() != nullptr) camera.camera_from_rig = find_named_pose(*holder->parent());
    cameras.push_back(std::move(camera));
  }
  return cameras;
}

}  // namespace undistort
