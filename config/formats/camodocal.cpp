#include "config/formats/readers.h"
#include "config/formats/values.h"

namespace undistort {
namespace {

CameraRecord read_camodocal_camera(const Field& holder) {
  const std::string model = holder.word("modeltype");
  CameraRecord camera{.name = holder.name(), .size = find_size(holder)};
  if (const Field* name = holder.find("cameraname")) camera.name = name->text();

  if (model == "scaramuzza") {
    // Unlike OCamCalib's own file, this one has x across and y down.
    const Field& polynomial = holder.at("poly_parameters");
    const Field& affine = holder.at("affine_parameters");
    const auto value = [&](const char* key) { return affine.at(key).number(); };
    const Affine2 pixel_from_sensor{{{value("ac"), value("ad")}, {value("ae"), 1}}, {value("cx"), value("cy")}};
    set_scaramuzza_lens(camera, polynomial, polynomial.numbers_or_zeros({"p0", "p1", "p2", "p3", "p4"}),
                        pixel_from_sensor);
    return camera;
  }

  const Field& projection = holder.at("projection_parameters");
  if (model == "kannalabrandt") {
    camera.lens = {"fisheye", projection.numbers_or_zeros({"k2", "k3", "k4", "k5"})};
    camera.matrix = read_named_matrix(projection, {"mu", "mv", "u0", "v0"});
    return camera;
  }
  if (model != "mei" && model != "pinhole" && model != "pinholefull" && !model.empty()) {
    fail_unknown_model(holder.at("model_type"));
  }
  const Field& distortion = holder.at("distortion_parameters");
  if (model == "mei") {
    camera.lens = {"unified", distortion.numbers_or_zeros({"k1", "k2", "p1", "p2"})};
    camera.lens.coefficients.insert(camera.lens.coefficients.begin(), holder.at("mirror_parameters").at("xi").number());
    camera.matrix = read_named_matrix(projection, {"gamma1", "gamma2", "u0", "v0"});
  } else {
    camera.lens = {"radtan", distortion.numbers_or_zeros({"k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6"})};
    camera.matrix = read_named_matrix(projection);
  }
  return camera;
}

}  // namespace

Cameras read_camodocal(const Field& root) {
  Cameras cameras;
  for (const char* key : {"projectionparameters", "polyparameters"}) {
    for (const Field* holder : root.holders_of(key)) cameras.push_back(read_camodocal_camera(*holder));
  }
  return cameras;
}

}  // namespace undistort
