#include <algorithm>

#include "config/document/text.h"
#include "config/formats/readers.h"
#include "config/formats/values.h"

// What jsonencode makes of the objects of MATLAB's Computer Vision Toolbox. Pixels count from 1, and sizes are rows
// first.

namespace undistort {
namespace {

constexpr Vec2 matlab_first_pixel{1, 1};

// Before R2022b, matrices act on row vectors.
bool is_transposed_matrix(const Field* matrix) {
  return matrix != nullptr && matrix->count() == 9 && matrix->numbers()[2] == 0 && matrix->numbers()[6] != 0;
}

// Files that were made with OpenCV have a radial_distortion too, and count from 0.
bool is_matlab_camera(const Field& holder) {
  const Field* radial = holder.find("radialdistortion");
  const Field* matrix = holder.find({"intrinsicmatrix", "k"});
  if (radial == nullptr || (matrix == nullptr && holder.find("principalpoint") == nullptr)) return false;
  return radial->name() == "RadialDistortion" || is_transposed_matrix(matrix) ||
         holder.find({"worldunits", "estimateskew"}) != nullptr;
}

Affine2 read_matlab_matrix(const Field& holder) {
  const Field* matrix = holder.find({"intrinsicmatrix", "k"});
  if (matrix == nullptr) {
    const Field& focal = holder.at("FocalLength");
    const std::vector<double> f = focal.numbers(2);
    const std::vector<double> c = holder.at("PrincipalPoint").numbers(2);
    return checked_matrix(focal, f[0], f[1], c[0], c[1], holder.number_or("skew", 0));
  }
  if (!is_transposed_matrix(matrix)) return read_matrix(*matrix);
  const std::vector<double> k = matrix->numbers();
  return checked_matrix(*matrix, k[0], k[4], k[6], k[7], k[3]);
}

CameraRecord read_matlab_pinhole(const Field& holder) {
  const Field& radial = holder.at("RadialDistortion");
  std::vector<double> k = radial.numbers();
  if (k.size() != 2 && k.size() != 3 && k.size() != 6) radial.fail("expected 2, 3 or 6 numbers");
  const Field* tangential = holder.find("tangentialdistortion");
  const std::vector<double> p = tangential != nullptr ? tangential->numbers(2) : std::vector{0.0, 0.0};
  k.insert(k.begin() + 2, p.begin(), p.end());
  const Affine2 matrix = read_matlab_matrix(holder);
  return {.lens = {"radtan", k}, .matrix = matrix};
}

// Scaramuzza's model. py-OCamCalib writes the same under other names, with its a1 and counting from 0.
CameraRecord read_stretched_scaramuzza(const Field& holder, const Field& polynomial, bool has_a1) {
  std::vector<double> terms = polynomial.numbers();
  if (terms.empty()) polynomial.fail("a number is missing");
  if (!has_a1) terms.insert(terms.begin() + 1, 0);
  const std::vector<double> s = holder.at("StretchMatrix").numbers(4);
  const std::vector<double> center = holder.at("DistortionCenter").numbers(2);
  CameraRecord camera;
  set_scaramuzza_lens(camera, polynomial, terms, {{{s[0], s[1]}, {s[2], s[3]}}, {center[0], center[1]}});
  return camera;
}

// x2 = R x1 + T, as in OpenCV, once the older matrix is transposed.
std::optional<Pose> find_matlab_pose(const Field& pair) {
  if (const Field* rotation = pair.find("rotationofcamera2"))
    return Pose{transposed(read_rotation(*rotation)), read_vector(pair.at("TranslationOfCamera2"))};
  const Field* pose = pair.find("posecamera2");
  if (pose == nullptr) return std::nullopt;
  return pose->find("r") != nullptr ? Pose{read_rotation(pose->at("R")), read_vector(pose->at("Translation"))}
                                    : read_pose(pose->at("A"));
}

void collect_matlab_cameras(const Field& holder, Cameras& cameras) {
  if (holder.children().empty()) return;
  const Field* mapping = holder.find("mappingcoefficients");
  if (mapping == nullptr && !is_matlab_camera(holder)) {
    for (const auto& child : holder.children()) collect_matlab_cameras(*child, cameras);
    return;
  }
  CameraRecord& camera = cameras.emplace_back(mapping != nullptr ? read_stretched_scaramuzza(holder, *mapping, false)
                                                                 : read_matlab_pinhole(holder));
  camera.name = holder.name();
  camera.matrix.offset = camera.matrix.offset - matlab_first_pixel;
  if (const Field* size = holder.find("imagesize"); size != nullptr && size->count() > 0) {
    const std::vector<double> sides = size->numbers(size->count() == 3 ? 3 : 2);
    camera.size = checked_size(*size, sides[1], sides[0]);
  } else {
    camera.size = find_size(holder, camera.matrix.offset);
  }
  if (const std::optional<Pose> pose = is_among(holder.key(), "cameraparameters1 cameraparameters2")
                                           ? find_matlab_pose(*holder.parent())
                                           : std::nullopt) {
    camera.camera_from_rig = holder.key().ends_with('1') ? Pose{} : *pose;
  }
}

}  // namespace

Cameras read_matlab(const Field& root) {
  Cameras cameras;
  if (!root.holders_of("radialdistortion").empty() || !root.holders_of("mappingcoefficients").empty())
    collect_matlab_cameras(root, cameras);
  return cameras;
}

Cameras read_py_ocamcalib(const Field& root) {
  const Field* polynomial = root.find("taylorcoefficient");
  if (polynomial == nullptr) return {};
  CameraRecord camera = read_stretched_scaramuzza(root, *polynomial, true);
  camera.size = find_size(root, camera.matrix.offset);
  return {camera};
}

}  // namespace undistort
