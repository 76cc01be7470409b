#include "config/document/text.h"
#include "config/formats/readers.h"
#include "config/formats/values.h"

// NVIDIA's f-theta cameras, in DriveWorks' rig files and in NCore's and Cosmos' data sets.

namespace undistort {
namespace {

void set_ftheta_lens(CameraRecord& camera, const Field& polynomial, bool gives_angle, std::span<const double> cde,
                     Vec2 center) {
  const std::vector<double> terms = polynomial.numbers();
  if (terms.size() < 2 || std::abs(terms[0]) > 1e-9) polynomial.fail("expected a polynomial whose first term is 0");
  set_polynomial_lens(camera, polynomial, gives_angle ? "angle_polynomial" : "radius_polynomial",
                      std::span(terms).subspan(1), {{{cde[0], cde[1]}, {cde[2], 1}}, center});
}

Mat3 read_roll_pitch_yaw(const Field& holder) {
  const Vec3 angles = read_vector(holder.at("roll-pitch-yaw")) * radians(1);
  return rotation_about({0, 0, angles.z}) * rotation_about({0, angles.y, 0}) * rotation_about({angles.x, 0, 0});
}

// The file's axes point forward, left and up.
std::optional<Pose> find_driveworks_pose(const Field& sensor) {
  const Field* nominal = sensor.find("nominalsensor2rigflu");
  if (nominal == nullptr || nominal->find("rollpitchyaw") == nullptr) return std::nullopt;
  Pose rig_from_sensor{read_roll_pitch_yaw(*nominal), read_vector(nominal->at("t"))};
  if (const Field* turn = sensor.find("correctionsensorrflu"))
    rig_from_sensor.rotation = rig_from_sensor.rotation * read_roll_pitch_yaw(*turn);
  if (const Field* shift = sensor.find("correctionrigt"))
    rig_from_sensor.translation = rig_from_sensor.translation + read_vector(*shift);
  return inverse(rig_from_sensor * Pose{{{0, 0, 1}, {-1, 0, 0}, {0, -1, 0}}});
}

CameraRecord read_driveworks_camera(const Field& properties) {
  const Field& sensor = properties.parent() != nullptr ? *properties.parent() : properties;
  CameraRecord camera{.size = find_size(properties), .camera_from_rig = find_driveworks_pose(sensor)};
  if (const Field* name = sensor.find("name")) camera.name = name->text();
  if (properties.word("model") != "ftheta") {
    camera.problem = properties.at("Model").path() + ": " + unknown_model_words(properties.at("Model"));
    return camera;
  }
  const Field* backward = properties.find("bwpoly");
  const std::string direction =
      backward != nullptr ? "pixeldistancetoangle" : simplified(properties.at("polynomial-type").text());
  if (!is_among(direction, "pixeldistancetoangle angletopixeldistance"))
    fail_unknown_model(properties.at("polynomial-type"));
  const auto linear = [&](const std::string& letter, double fallback) {
    return properties.number_or("linear" + letter, properties.number_or(letter, fallback));
  };
  set_ftheta_lens(camera, backward != nullptr ? *backward : properties.at("polynomial"), direction.starts_with("pixel"),
                  std::vector{linear("c", 1), linear("d", 0), linear("e", 0)},
                  {properties.at("cx").number(), properties.at("cy").number()});
  return camera;
}

// It has both polynomials, of which one is exact.
CameraRecord read_ncore_camera(const Field& holder) {
  CameraRecord camera{.name = holder.name(), .size = find_size(holder)};
  const std::string reference = holder.word("referencepoly");
  const bool gives_angle = reference.ends_with("pixeldisttoangle") || reference == "1";
  if (!gives_angle && !reference.ends_with("angletopixeldist") && reference != "2")
    fail_unknown_model(holder.at("reference_poly"));
  const Field* cde = holder.find("linearcde");
  const std::vector<double> center = holder.at("principal_point").numbers(2);
  set_ftheta_lens(camera, holder.at(gives_angle ? "pixeldist_to_angle_poly" : "angle_to_pixeldist_poly"), gives_angle,
                  cde != nullptr ? cde->numbers(3) : std::vector{1.0, 0.0, 0.0}, {center[0], center[1]});
  camera.lens.max_angle = std::max(0.0, holder.number_or("maxangle", 0));
  return camera;
}

}  // namespace

Cameras read_ftheta(const Field& root) {
  Cameras cameras;
  for (const Field* holder : root.holders_of("referencepoly")) cameras.push_back(read_ncore_camera(*holder));
  if (root.holders_of("bwpoly").empty() && root.holders_of("polynomialtype").empty()) return cameras;
  for (const Field* properties : root.holders_of("cx")) {
    if (properties->find("model") != nullptr) cameras.push_back(read_driveworks_camera(*properties));
  }
  return cameras;
}

}  // namespace undistort
