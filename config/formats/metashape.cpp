#include <utility>

#include "config/document/parsers.h"
#include "config/document/text.h"
#include "config/formats/readers.h"
#include "config/formats/values.h"

namespace undistort {
namespace {

CameraRecord read_metashape_camera(const Field& calibration, const Field& type) {
  const std::string projection = simplified(type.text());
  const bool is_fisheye = projection == "fisheye" || projection == "equidistantfisheye";
  if (!is_fisheye && projection != "frame") fail_unknown_model(type);
  const Size size = required_size(calibration);

  CameraRecord camera{.lens = {is_fisheye ? "metashape_fisheye" : "metashape",
                               calibration.numbers_or_zeros({"k1", "k2", "k3", "k4", "p1", "p2", "p3", "p4"})},
                      .size = size};
  if (calibration.find("fx") != nullptr) {
    // The older layout: an absolute principal point, and p1 and p2 as OpenCV has them.
    camera.matrix = read_named_matrix(calibration);
    camera.matrix.linear.x.y = calibration.number_or("skew", 0);
    std::swap(camera.lens.coefficients[4], camera.lens.coefficients[5]);
  } else {
    const Field& focal = calibration.at("f");
    const std::vector<double> v = calibration.numbers_or_zeros({"b1", "b2", "cx", "cy"});
    camera.matrix = checked_matrix(focal, focal.number() + v[0], focal.number(), size.width / 2.0 + v[2],
                                   size.height / 2.0 + v[3], v[1]);
  }
  camera.matrix = with_integer_centers(camera.matrix);
  if (calibration.find("corrections") != nullptr) {
    camera.problem =
        "corrections: Metashape's additional corrections are not supported; optimise the cameras without them";
  }
  return camera;
}

// A project's sensor may hold an initial calibration beside the adjusted one.
const Field* best_metashape_calibration(const Field& sensor) {
  const Field* best = nullptr;
  for (const auto& child : sensor.children()) {
    if (child->key() == "calibration" && (best == nullptr || child->word("class") == "adjusted")) best = child.get();
  }
  return best;
}

}  // namespace

Cameras read_metashape(const Field& root) {
  const Field* projection = root.find("projection");
  if (projection != nullptr && projection->count() < 9 && root.find({"f", "fx"}) != nullptr &&
      // Plain files have a `projection` beside `fx` too, but none has this root element.
      (root.find("f") != nullptr || simplified(projection->text()) == "frame" ||
       root.word(xml_root_key) == "calibration")) {
    return {read_metashape_camera(root, *projection)};
  }
  Cameras cameras;
  for (const Field* sensor : root.holders_of("calibration")) {
    if (sensor->key() != "sensor") continue;
    const Field& calibration = *best_metashape_calibration(*sensor);
    const Field* type = calibration.find("type");
    CameraRecord& camera = cameras.emplace_back(read_metashape_camera(calibration, type ? *type : sensor->at("type")));
    if (const Field* label = sensor->find("label")) camera.name = label->text();
  }
  return cameras;
}

}  // namespace undistort
