#include "config/formats/readers.h"
#include "config/formats/values.h"

namespace undistort {
namespace {

CameraRecord read_kalibr_camera(const Field& holder) {
  const Field* label = holder.find("distortionmodel");
  const Field* terms = holder.find({"distortioncoeffs", "distortioncoefficients", "distcoeffs", "distortion"});
  const Field* kind = holder.find("cameramodel");
  const std::string projection = kind != nullptr ? model_for_label(*kind).value_or("?") : "pinhole";
  // Without a label, coefficients may only be absent from a model that bends rays by itself.
  std::optional<std::string> distortion = terms != nullptr || projection == "pinhole" ? "" : "pinhole";
  if (projection == "fisheye" || projection == "radtan") distortion = projection;
  if (label != nullptr) distortion = model_for_label(*label);
  if (!distortion) fail_unknown_model(*label);

  std::size_t shape_count = 0;
  if (projection == "unified") {
    shape_count = 1;
  } else if (projection == "double_sphere" || projection == "extended_unified") {
    shape_count = 2;
  } else if (projection != "pinhole" && projection != distortion) {
    fail_unknown_model(*kind);
  }
  const Field& intrinsics = holder.at("intrinsics");
  const std::vector<double> values = intrinsics.numbers(shape_count + 4);
  CameraRecord camera{.name = holder.name(),
                      .lens = {shape_count > 0 ? projection : *distortion, values},
                      .matrix = checked_matrix(intrinsics, std::span(values).last(4)),
                      .size = find_size(holder)};
  camera.lens.coefficients.resize(shape_count);

  if (distortion == "pinhole") return camera;
  if (shape_count > 0 && (projection != "unified" || (distortion != "radtan" && !distortion->empty()))) {
    if (label != nullptr) label->fail("does not go with this camera_model");
    return camera;
  }
  if (terms == nullptr) holder.fail("distortion_coeffs is missing");
  const std::size_t count = terms->count();
  const std::size_t expected = distortion == "fov"                                      ? 1
                               : count == 5 || count == 8 || count == 12 || count == 14 ? count
                                                                                        : 4;
  for (const double term : terms->numbers(expected)) camera.lens.coefficients.push_back(term);
  return camera;
}

}  // namespace

Cameras read_kalibr(const Field& root) {
  Cameras cameras;
  for (const Field* holder : root.holders_of("intrinsics")) {
    const Field* intrinsics = holder->find("intrinsics");
    const bool is_list = intrinsics != nullptr && intrinsics->count() != 9 && intrinsics->find({"fx", "k"}) == nullptr;
    if (!is_list || holder->find({"cameramodel", "distortionmodel"}) == nullptr) continue;
    CameraRecord camera = read_kalibr_camera(*holder);

    const Field* from_previous = holder->find("tcncnm1");
    if (from_previous != nullptr && !cameras.empty()) {
      if (!cameras.back().camera_from_rig) cameras.back().camera_from_rig = Pose{};
      camera.camera_from_rig = read_pose(*from_previous) * *cameras.back().camera_from_rig;
    } else if (const Field* from_imu = holder->find("tcamimu")) {
      camera.camera_from_rig = read_pose(*from_imu);
    } else if (const Field* to_body = holder->find({"tbs", "timucam"})) {
      camera.camera_from_rig = inverse(read_pose(*to_body));
    }
    cameras.push_back(std::move(camera));
  }
  return cameras;
}

}  // namespace undistort
