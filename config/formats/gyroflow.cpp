#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <set>

#include "config/document/text.h"
#include "config/formats/readers.h"
#include "config/formats/values.h"
#include "warp/view/reframing.h"

namespace undistort {
namespace {

LensSpec read_gyroflow_lens(const Field& profile, const Field& parameters, const Field& mode) {
  const std::string model = profile.word("distortionmodel");
  const Field& terms = parameters.at("distortion_coeffs");
  LensSpec lens{"radtan", terms.numbers(), std::atan(std::max(0.0, parameters.number_or("radialdistortionlimit", 0)))};
  std::vector<double>& k = lens.coefficients;
  if (const Field* own = mode.find("distortioncoeffs")) {
    const std::vector<double> first = own->numbers();
    k.resize(std::max(k.size(), first.size()));
    std::copy(first.begin(), first.end(), k.begin());
  }
  if (model.empty() || model == "opencvfisheye") {
    if (k.size() < 4) terms.fail("expected 4 numbers");
    // To Gyroflow, zeros mean no distortion, not an equidistant fisheye.
    lens.model = std::all_of(k.begin(), k.end(), [](double term) { return term == 0; }) ? "pinhole" : "fisheye";
  } else if (model == "insta360") {
    if (k.size() < 6) terms.fail("expected k1, k2, k3, p1, p2 and xi");
    lens.model = "unified";
    k = {k[5], k[0], k[1], k[3], k[4], k[2]};
  } else if (model == "poly3" || model == "poly5") {
    k.resize(model == "poly3" ? 1 : 2);
  } else if (model != "opencvstandard") {
    fail_unknown_model(profile.at("distortion_model"));
  }
  return lens;
}

// A mode of another shape is a window on the same pixels. One of the same shape is only scaled.
Size gyroflow_mode_size(Size calibrated, const Field& mode) {
  if (mode.number_or("width", 0) == 0 || mode.number_or("height", 0) == 0) return calibrated;
  const Size own = read_size(mode);
  const Vec2 ratio = size_ratio(calibrated, own);
  return std::abs(ratio.x - ratio.y) < 0.001 ? calibrated : own;
}

// A profile is for its own camera mode. Each of its compatible_settings is another, and replaces some of its values.
CameraRecord read_gyroflow_mode(const Field& profile, const Field& mode) {
  const auto owner = [&](std::string_view key) -> const Field& { return mode.find(key) != nullptr ? mode : profile; };
  const auto factor = [&](std::string_view key) {
    const double value = owner(key).number_or(key, 0);
    return value > 0.01 ? value : 1;
  };
  const Field& parameters = profile.at("fisheye_params");
  const Field& dimension = profile.at("calib_dimension");
  const Size size = gyroflow_mode_size(read_size(dimension), mode);
  const Affine2 stored = read_matrix(parameters.at("camera_matrix"));
  const Field* asymmetrical = profile.find("asymmetrical");
  const bool keeps_center = asymmetrical != nullptr && asymmetrical->is_true();
  const Vec2 center = keeps_center ? stored.offset : Vec2{size.width / 2.0, size.height / 2.0};

  // The numbers describe the picture once it has been stretched to square pixels; frames come before that.
  const Vec2 stretch{factor("inputhorizontalstretch"), factor("inputverticalstretch")};
  const double crop = factor("crop");
  CameraRecord camera{
      .lens = read_gyroflow_lens(profile, parameters, mode),
      .matrix = checked_matrix(parameters, stored.linear.x.x / (stretch.x * crop),
                               stored.linear.y.y / (stretch.y * crop), center.x / stretch.x, center.y / stretch.y),
      .size = checked_size(dimension, std::round(size.width / stretch.x), std::round(size.height / stretch.y)),
      .is_alternative = &mode != &profile};
  if (const Field* identifier = mode.find("identifier")) camera.name = identifier->text();
  if (!keeps_center)
    camera.notes.emplace_back("the principal point is taken to be the picture's centre, as Gyroflow does");
  if (stretch != Vec2{1, 1}) {
    camera.notes.push_back(
        fmt::format("the profile is for {} frames that are stretched to {}; the output keeps their pixel shape",
                    to_string(*camera.size), to_string(size)));
  }
  if (const Field* warp = owner("digitallens").find("digitallens")) {
    camera.problem = "digital_lens: the camera's own stretch '" + printable(warp->text()) + "' is not supported";
  }
  if (const Field* flag = owner("issuperview").find("issuperview"); flag != nullptr && flag->is_true()) {
    camera.problem = "is_superview: the camera's own stretch is not supported";
  }
  if (mode.find("interpolations") != nullptr) {
    camera.problem = "interpolations: this lens changes with its zoom, which only the camera's own metadata records";
  }
  return camera;
}

}  // namespace

Cameras read_gyroflow(const Field& root) {
  if (root.find("fisheyeparams") == nullptr) return {};
  Cameras cameras{read_gyroflow_mode(root, root)};
  if (const Field* modes = root.find("compatiblesettings")) {
    for (const auto& mode : modes->children()) cameras.push_back(read_gyroflow_mode(root, *mode));
  }
  std::set<std::string> endings;
  for (const CameraRecord& mode : cameras) {
    const bool differs = mode.matrix != cameras[0].matrix || mode.lens != cameras[0].lens;
    if (differs && mode.size == cameras[0].size && mode.problem.empty() && endings.size() < 8) {
      endings.insert(printable(mode.name.substr(mode.name.rfind('-') + 1)));
    }
  }
  if (!endings.empty()) {
    cameras[0].notes.push_back(fmt::format(
        "its own mode is used; others, as with stabilisation on, crop or stretch the picture, and need --camera {}",
        fmt::join(endings, " or ")));
  }
  return cameras;
}

}  // namespace undistort
