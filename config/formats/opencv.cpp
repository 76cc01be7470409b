#include <algorithm>
#include <array>
#include <map>

#include "config/document/text.h"
#include "config/formats/opencv_lens.h"
#include "config/formats/readers.h"
#include "config/formats/tagged_keys.h"
#include "config/formats/values.h"
#include "warp/error.h"

// Nobody prescribes these files' keys, so each value has a list of the names that it goes by. RealSense, OKVIS,
// PhotonVision, OpenCalib and Anipose differ from OpenCV only in such names.

namespace undistort {
namespace {

// fx, fy, cx and cy, where each has a key of its own.
constexpr std::array<std::string_view, 4> spelt_out_keys{"fx fu focallengthx focalx", "fy fv focallengthy focaly",
                                                         "cx ppx cu pu u0 px principalpointx centerx",
                                                         "cy ppy cv pv v0 py principalpointy centery"};
constexpr std::string_view focal_pair_keys = "focallength focallengths fc";
constexpr std::string_view center_pair_keys = "principalpoint cc";

bool spells_out_matrix(const Field& holder) {
  if (holder.find("fx") != nullptr) return true;
  if (holder.find_among(spelt_out_keys[0]) != nullptr) return holder.find_among(spelt_out_keys[2]) != nullptr;
  return holder.find_among(focal_pair_keys) != nullptr && holder.find_among(center_pair_keys) != nullptr;
}

Affine2 read_spelt_out_matrix(const Field& holder) {
  const Field* focal = holder.find_among(spelt_out_keys[0]);
  std::vector<double> v;
  if (focal != nullptr) {
    for (const std::string_view names : spelt_out_keys) {
      const Field* found = holder.find_among(names);
      const Field& value = found != nullptr ? *found : holder.at(names.substr(0, 2));
      v.push_back(v.size() < 2 ? value.positive_number() : value.number());
    }
  } else {
    focal = holder.find_among(focal_pair_keys);
    if (focal->count() == 1 && holder.number_or("aspectratio", 1) != 1)
      holder.at("aspect_ratio").fail("it may be that of the pixels or of the frame; give fx and fy");
    v = focal->count() == 1 ? std::vector(2, focal->number()) : focal->numbers(2);
    for (const double center : holder.find_among(center_pair_keys)->numbers(2)) v.push_back(center);
  }
  // These would be millimetres, or shares of the frame.
  if ((20 * v[0] < v[2] && v[0] > 0) || (focal->key() != "fx" && v[2] < 1))
    focal->fail("focal lengths must be positive, and in pixels");
  // Bouguet's toolbox gives the skew as a share of the focal length.
  return checked_matrix(*focal, v[0], v[1], v[2], v[3], holder.number_or("skew", v[0] * holder.number_or("alphac", 0)));
}

struct FoundMatrix {
  Affine2 matrix;
  const Field* field;
};

// fx fy cx cy in one list, as Kalibr has them.
bool is_short_matrix(const Field& field) {
  if (field.count() != 4 || !has_any(field.key(), "intrinsic")) return false;
  const std::vector<double> v = field.numbers();
  return std::abs(v[0] - v[1]) < 0.2 * v[0] && v[2] >= 1 && v[3] >= 1;
}

std::optional<FoundMatrix> find_opencv_matrix(const Field& holder) {
  const Field* damaged = nullptr;
  for (const std::string_view key : split(matrix_keys)) {
    const Field* field = holder.find(key);
    if (field == nullptr || field->count() < 2) continue;
    // Short names mean other things too, so alone they count only if they look the part.
    const bool is_expected = key == "cameramatrix" || holder.is_group() || has_distortion(holder);
    if (spells_out_matrix(*field)) {
      if (is_expected) return FoundMatrix{read_spelt_out_matrix(*field), field};
    } else if (is_camera_matrix(*field) && (is_expected || key == "k")) {
      return FoundMatrix{read_matrix(*field), field};
    } else if (is_expected && is_short_matrix(*field)) {
      return FoundMatrix{checked_matrix(*field, field->numbers()), field};
    } else if (damaged == nullptr && field->find_among(matrix_keys) == nullptr &&
               (is_expected || (key == "k" && field->count() == 9))) {
      damaged = field;  // Unless a later name holds the matrix: some files call the pose CameraMatrix.
    }
  }
  if (spells_out_matrix(holder)) return FoundMatrix{read_spelt_out_matrix(holder), &holder};
  if (damaged != nullptr) return FoundMatrix{read_matrix(*damaged), damaged};
  return std::nullopt;
}

// A camera matrix under an unusual name: the only one beside the coefficients, apart from any for the output.
std::optional<FoundMatrix> find_unusual_matrix(const Field& holder) {
  std::vector<const Field*> matrices;
  for (const auto& child : holder.children()) {
    if (!has_any(child->key(), "new opt rect undist proj") && is_camera_matrix(*child)) matrices.push_back(child.get());
  }
  if (matrices.size() != 1 || find_distortion(holder) == nullptr) return std::nullopt;
  return FoundMatrix{read_matrix(*matrices[0]), matrices[0]};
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

CameraRecord read_opencv_camera(const Field& holder, const FoundMatrix& found) {
  CameraRecord camera{.name = holder.name(), .matrix = found.matrix};
  camera.size = find_size(holder, found.matrix.offset);
  if (!camera.size && spells_out_matrix(*found.field)) camera.size = find_size(*found.field, found.matrix.offset);
  if (const Field* name = holder.find({"cameraname", "name"}); name && !holder.is_group()) camera.name = name->text();
  read_opencv_lens(holder, found.field, camera);
  if (const Field* projection = holder.find({"projectionmatrix", "projection", "p"});
      projection != nullptr && projection->count() > 3 && projection != found.field) {
    camera.view = read_defined_view(holder.find({"rectificationmatrix", "rectification", "r"}), *projection);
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
  camera.camera_from_rig = find_named_pose(holder);
  return camera;
}

// p -> R p + T, as OpenCV has it.
std::optional<Pose> find_opencv_pose(const Field& holder, std::string_view rotations, std::string_view translations) {
  const Field* rotation = holder.find_among(rotations);
  const Field* translation = holder.find_among(translations);
  if (rotation == nullptr || translation == nullptr || translation->count() != 3 ||
      (rotation->count() != 3 && rotation->count() != 9))
    return std::nullopt;
  return Pose{read_rotation(*rotation), read_vector(*translation)};
}

struct FoundCamera {
  CameraRecord record;
  const Field* holder;
};
using FoundCameras = std::vector<FoundCamera>;

// cv::stereoCalibrate: x2 = R x1 + T.
void read_stereo_pose(const Field& holder, FoundCamera& first, FoundCamera& second) {
  if (has_any(simplified(first.record.name), "right") && has_any(simplified(second.record.name), "left"))
    std::swap(first, second);
  for (const Field* place :
       {&holder, holder.find_among("extrinsics extrinsic stereo stereocalibration stereoparameters")}) {
    if (place == nullptr || second.record.camera_from_rig) continue;
    if (const std::optional<Pose> pose =
            find_opencv_pose(*place, "r rotation rotationmatrix rot om",
                             "t translation translationvector trans translationmm translationm")) {
      first.record.camera_from_rig = Pose{};
      second.record.camera_from_rig = pose;
    }
  }
}

// A list in the order that cv2.calibrateCamera returns: the matrix, and then the coefficients.
std::optional<CameraRecord> read_unnamed_camera(const Field& list) {
  const auto& items = list.children();
  constexpr std::size_t most_results = 8;
  for (std::size_t i = 0; i + 1 < items.size() && items.size() <= most_results; ++i) {
    if (!is_camera_matrix(*items[i]) || items[i + 1]->count() == 9 || items[i + 1]->count() < 4 ||
        items[i + 1]->count() > 14)
      continue;
    Field named;
    named.add_copy("camera_matrix", *items[i]);
    named.add_copy("distortion_coefficients", *items[i + 1]);
    return read_opencv_camera(named, *find_opencv_matrix(named));
  }
  return std::nullopt;
}

FoundCameras collect_opencv_cameras(Field& holder) {
  FoundCameras cameras;
  if (holder.children().empty()) return cameras;
  const bool is_list = holder.children().front()->name().empty();
  if (!is_list && !holder.is_group()) group_cameras(holder);
  const std::optional<FoundMatrix> own = is_list ? std::nullopt : find_opencv_matrix(holder);
  if (own) cameras.push_back({read_opencv_camera(holder, *own), &holder});

  const bool has_groups = holder.children().back()->is_group();
  for (const auto& child : holder.children()) {
    if (own && child.get() == own->field) continue;
    // Beside a camera, sections hold copies of it in other forms as often as they hold further cameras.
    const bool is_aside = (own || has_groups) && !child->is_group();
    if (is_aside && is_derived_name(child->name())) continue;
    try {
      for (FoundCamera& found : collect_opencv_cameras(*child)) {
        const Affine2& k = found.record.matrix;
        const bool is_copy = own && norm(k.offset - own->matrix.offset) + norm(k.linear.x - own->matrix.linear.x) < 0.1;
        if (own && is_copy && !cameras[0].record.problem.empty()) cameras[0] = found;
        if ((is_aside && !found.record.problem.empty()) || (is_copy && (is_aside || !found.record.problem.empty())))
          continue;
        cameras.push_back(std::move(found));
      }
    } catch (const UsageError&) {
      if (!is_aside) throw;
    }
  }
  if (cameras.empty() && is_list) {
    if (std::optional<CameraRecord> camera = read_unnamed_camera(holder))
      cameras.push_back({std::move(*camera), &holder});
  } else if (cameras.empty()) {
    if (const std::optional<FoundMatrix> found = find_unusual_matrix(holder))
      cameras.push_back({read_opencv_camera(holder, *found), &holder});
  }
  if (cameras.size() == 2) read_stereo_pose(holder, cameras[0], cameras[1]);
  return cameras;
}

// Cameras in `left: {intrinsics: ...}` and `right: {intrinsics: ...}` are named by the sections around them.
void name_cameras_apart(FoundCameras& cameras) {
  std::map<std::string, int> uses;
  for (const FoundCamera& camera : cameras) ++uses[camera.record.name];
  for (FoundCamera& camera : cameras) {
    const Field* around = camera.holder->parent();
    if (uses[camera.record.name] > 1 && camera.record.name == camera.holder->name() && around != nullptr &&
        is_among(camera.holder->key(), "intrinsics intrinsic param params parameters calibration camera camerainfo"))
      camera.record.name = around->name();
  }
}

}  // namespace

Cameras read_opencv(Field& root) {
  FoundCameras found = collect_opencv_cameras(root);
  name_cameras_apart(found);
  if (found.size() == 2) read_stereo_pose(root, found[0], found[1]);
  Cameras cameras;
  for (auto& [camera, holder] : found) {
    // One camera's R and T are those of a board. `rotation` is known to be OpenCV's only beside Anipose's
    // `distortions`.
    if (found.size() > 1 && !camera.camera_from_rig && !camera.view) {
      camera.camera_from_rig = holder->find("distortions") != nullptr
                                   ? find_opencv_pose(*holder, "rotation", "translation")
                                   : find_opencv_pose(*holder, "r rvec", "t tvec");
    }
    cameras.push_back(std::move(camera));
  }
  return cameras;
}

}  // namespace undistort
