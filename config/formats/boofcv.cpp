#include <algorithm>

#include "config/document/text.h"
#include "config/formats/readers.h"
#include "config/formats/values.h"

namespace undistort {
namespace {

std::vector<double> boofcv_list(const Field& holder, std::string_view key) {
  const Field* list = holder.find(key);
  return list != nullptr ? list->numbers() : std::vector<double>{};
}

// Its radial terms all multiply, however many there are.
void read_boofcv_brown(const Field& holder, bool is_unified, CameraRecord& camera) {
  const Field* terms = holder.find("radialtangential");
  if (terms == nullptr) holder.fail("radial_tangential is missing");
  std::vector<double> k = boofcv_list(*terms, "radial");
  while (!k.empty() && k.back() == 0) k.pop_back();
  if (k.size() > (is_unified ? 3 : 4)) camera.problem = terms->path() + ".radial: so many terms are not supported";
  k.resize(4);
  const double t1 = terms->number_or("t1", 0);
  const double t2 = terms->number_or("t2", 0);
  if (is_unified) {
    camera.lens = {"unified", {holder.at("mirror_offset").number(), k[0], k[1], t1, t2, k[2]}};
  } else {
    camera.lens = k[3] == 0 ? LensSpec{"radtan", {k[0], k[1], t1, t2, k[2]}}
                            : LensSpec{"metashape", {k[0], k[1], k[2], k[3], t2, t1}};
  }
}

// The first term, of theta itself, need not be 1.
void read_boofcv_kannala_brandt(const Field& holder, CameraRecord& camera) {
  std::vector<double> polynomial;
  for (const double term : holder.at("symmetric").numbers()) polynomial.insert(polynomial.end(), {term, 0});
  set_polynomial_lens(camera, holder.at("symmetric"), "radius_polynomial", polynomial, Affine2(camera.matrix));
  const auto is_used = [&](std::string_view key) {
    return std::ranges::any_of(boofcv_list(holder, key), [](double k) { return k != 0; });
  };
  if ((is_used("radial") && is_used("radialtrig")) || (is_used("tangent") && is_used("tangenttrig"))) {
    camera.problem = "the asymmetric terms of BoofCV's Kannala-Brandt model are not supported; calibrate without them";
  }
}

Pose read_boofcv_pose(const Field& pose) {
  return {read_rotation(pose.at("rotation")), {pose.at("x").number(), pose.at("y").number(), pose.at("z").number()}};
}

}  // namespace

Cameras read_boofcv(const Field& root) {
  Cameras cameras;
  for (const Field* holder : root.holders_of("pinhole")) {
    const Field* pinhole = holder->find("pinhole");
    const std::string model = pinhole != nullptr && pinhole->find("fx") != nullptr ? holder->word("model") : "";
    const bool is_plain = model == "pinhole" && holder->find("version") != nullptr;
    if (!is_plain && !is_among(model, "pinholeradialtangential omnidirectionaluniversal") &&
        (model != "kannalabrandt" || holder->find("symmetric") == nullptr))
      continue;

    CameraRecord& camera = cameras.emplace_back(
        CameraRecord{.name = holder->name(), .matrix = read_named_matrix(*pinhole), .size = find_size(*pinhole)});
    camera.matrix.linear.x.y = pinhole->number_or("skew", 0);
    checked_matrix(*pinhole, camera.matrix);
    if (model == "kannalabrandt") {
      read_boofcv_kannala_brandt(*holder, camera);
    } else if (!is_plain) {
      read_boofcv_brown(*holder, model == "omnidirectionaluniversal", camera);
    }
  }
  if (const Field* left_from_right = root.find("righttoleft"); left_from_right != nullptr && cameras.size() == 2) {
    std::ranges::sort(cameras, {}, &CameraRecord::name);
    cameras[0].camera_from_rig = Pose{};
    cameras[1].camera_from_rig = inverse(read_boofcv_pose(*left_from_right));
  }
  if (const Field* poses = root.find("camerastosensor");
      poses != nullptr && poses->children().size() == cameras.size()) {
    for (std::size_t i = 0; i < cameras.size(); ++i)
      cameras[i].camera_from_rig = inverse(read_boofcv_pose(*poses->children()[i]));
  }
  return cameras;
}

}  // namespace undistort
