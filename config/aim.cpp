#include "config/aim.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>

#include "config/formats/values.h"
#include "warp/error.h"
#include "warp/view/rectify.h"
#include "warp/view/reframing.h"

namespace undistort {
namespace {

using ChosenCameras = std::span<const ChosenCamera>;

// Radians within which two directions are one. At a focal length of 1000 px this is 0.01 px.
constexpr double aim_tolerance = 1e-5;

Pose pose_between(const CameraRecord& left, const CameraRecord& right) {
  const auto pose_of = [](const DefinedView& view) { return Pose{view.source_from_view} * Pose{{}, view.translation}; };
  if (left.camera_from_rig && right.camera_from_rig) {
    if (!is_rotation(left.camera_from_rig->rotation) || !is_rotation(right.camera_from_rig->rotation)) {
      throw UsageError("the rotation between the two cameras is not a rotation");
    }
    return *right.camera_from_rig * inverse(*left.camera_from_rig);
  }
  if (left.view && right.view && left.view->translation != right.view->translation) {
    if (left.view->matrix.linear != right.view->matrix.linear) {
      throw UsageError("the two projection matrices have different focal lengths, and so are not of one stereo pair");
    }
    return pose_of(*right.view) * inverse(pose_of(*left.view));
  }
  throw UsageError(
      "--stereo needs to know how the cameras stand to each other, and there is no R and T or baseline; "
      "if they are in another file, give it with a second -c");
}

// Cameras above each other may come in either order. Side by side, the wrong one makes every disparity negative.
Aim checked_pair(Aim aim, ChosenCameras cameras) {
  if (cameras.size() == 1) return aim;
  const Vec3 translation = aim.stances[1].translation;
  if (!is_vertical(translation) && translation.x > 0) {
    const std::string& first = cameras[0].record.name;
    const std::string& second = cameras[1].record.name;
    const bool have_names = !first.empty() && !second.empty() && first != second;
    throw UsageError(
        fmt::format("the first camera stands to the right of the second; give the left one first: swap the two files, "
                    "or give --camera {}",
                    have_names ? second + "," + first : "LEFT,RIGHT"));
  }
  const Direction& turn = aim.direction;
  if (turn.roll != 0 || (is_vertical(translation) ? turn.pitch : turn.yaw) != 0) {
    throw UsageError(is_vertical(translation) ? "--stereo keeps columns matched only with no pitch or roll in --rotate"
                                              : "--stereo keeps rows matched only with no yaw or roll in --rotate");
  }
  return aim;
}

double angle_apart(const Mat3& a, const Mat3& b, Vec3 axis) { return angle_between(a * axis, b * axis); }

// The direction that an output's camera file records. It leaves the key out for a view that is not turned.
std::optional<Mat3> recorded_direction(const CameraRecord& file) {
  const bool has_our_name = file.name == "camera" || file.name == "left" || file.name == "right";
  if (file.source_from_view || !has_our_name) return file.source_from_view;
  return file.view && file.view->source_from_view == Mat3{} ? std::optional(Mat3{}) : std::nullopt;
}

// One of the cameras' own aims, seen from the camera that a file may describe.
struct AimCandidate {
  Aim aim;
  std::size_t eye;

  const Mat3& stance() const { return aim.stances[eye].source_from_view; }
  // Rows match in any view that has the baseline where this one has it.
  double baseline_error(const Mat3& recorded) const {
    const Vec3 baseline = is_vertical(aim.stances.back().translation) ? Vec3{0, 1, 0} : Vec3{1, 0, 0};
    return angle_apart(stance(), recorded, baseline);
  }
  double whole_error(const Mat3& recorded) const {
    const Mat3 own = aim.source_from_view(eye);
    return std::max(angle_apart(own, recorded, {1, 0, 0}), angle_apart(own, recorded, {0, 1, 0}));
  }
  Aim turned_to(const Mat3& recorded) const {
    Aim turned = aim;
    turned.direction = {};
    const Mat3 turn = inverse(stance()) * recorded;
    for (Stance& each : turned.stances) {
      each.source_from_view = each.source_from_view * turn;
      each.translation = inverse(turn) * each.translation;
    }
    turned.stances[eye].source_from_view = recorded;
    return turned;
  }
};

// The rectifications that a file of this name may have come from.
std::vector<AimCandidate> rectifications(ChosenCameras cameras, const std::string& name, Direction direction) {
  std::vector<Aim> aims;
  if (cameras.size() == 2) aims.push_back(fitted_aim(cameras, direction));
  if (cameras.size() == 2 ? defines_views(cameras) : is_of_rectified_pair(cameras[0].record)) {
    aims.push_back(defined_aim(cameras, direction));
  }
  std::vector<AimCandidate> candidates;
  for (const Aim& aim : aims) {
    if (cameras.size() == 1 || name != "right") candidates.push_back({aim, 0});
    if (cameras.size() == 2 && name != "left") candidates.push_back({aim, 1});
  }
  return candidates;
}

// The file gives it for the frames as they are stored.
Vec3 upright_translation(const CameraRecord& file) {
  if (!file.view) return {};
  const Vec3 stored = file.view->translation;
  const int turns = file.view->matrix.linear.x.y == 0 ? file.quarter_turns : 0;
  const Vec2 across = turning({}, turns).linear * Vec2{stored.x, stored.y};
  return {across.x, across.y, stored.z};
}

}  // namespace

bool defines_views(ChosenCameras cameras) {
  const std::optional<DefinedView>& first = cameras.front().record.view;
  const std::optional<DefinedView>& last = cameras.back().record.view;
  // The views of two cameras that were calibrated apart are not a rectified pair.
  return first && last && (cameras.size() == 1 || first->translation != last->translation);
}

bool is_of_rectified_pair(const CameraRecord& camera) {
  return camera.view && (camera.view->source_from_view != Mat3{} || camera.view->translation != Vec3{});
}

Aim defined_aim(ChosenCameras cameras, Direction direction) {
  Aim aim{.direction = direction, .keeps_own_rectification = true};
  Vec3 origin;
  if (cameras.size() == 2) {
    pose_between(cameras[0].record, cameras[1].record);  // Refuses what is no pair.
    // In a rig of more cameras, such as KITTI's, every P counts from the rig's first.
    origin = cameras[0].record.view->translation;
  }
  for (const ChosenCamera& chosen : cameras) {
    aim.stances.push_back(
        {chosen.camera, chosen.record.view->source_from_view, chosen.record.view->translation - origin});
  }
  return checked_pair(aim, cameras);
}

Aim fitted_aim(ChosenCameras cameras, Direction direction) {
  if (cameras.size() == 1) return {{{cameras[0].camera}}, direction};
  const auto [left, right] =
      rectify(cameras[0].camera, cameras[1].camera, pose_between(cameras[0].record, cameras[1].record));
  return checked_pair({{left, right}, direction}, cameras);
}

Aim recorded_aim(ChosenCameras cameras, const CameraRecord& file, const GeometrySettings& settings) {
  const Direction given = settings.view.direction;
  const std::optional<Mat3> recorded = recorded_direction(file);
  if (!recorded) return fitted_aim(cameras, given);

  const std::vector<AimCandidate> candidates = rectifications(cameras, file.name, given);
  const auto match = [&](auto error) -> const AimCandidate* {
    const auto error_of = [&](const AimCandidate& candidate) { return (candidate.*error)(*recorded); };
    const auto best = std::ranges::min_element(candidates, {}, error_of);
    return best != candidates.end() && error_of(*best) < aim_tolerance ? &*best : nullptr;
  };
  if (const AimCandidate* same = match(&AimCandidate::whole_error)) return same->aim;

  // Frames that are put back were drawn as their file says, whatever --rotate does.
  const bool is_replaced = given != Direction{} && !(settings.inverse && file.source_from_view);
  if (is_replaced) return fitted_aim(cameras, given);
  if (const AimCandidate* pitched = match(&AimCandidate::baseline_error)) return pitched->turned_to(*recorded);

  // --stereo wrote the file, and R is all that this camera knows of its pair.
  const bool is_half_of_pair =
      !candidates.empty() && !cameras[0].record.camera_from_rig && (file.name == "left" || file.name == "right");
  if (cameras.size() == 1 && !is_half_of_pair) return {{{cameras[0].camera, *recorded, upright_translation(file)}}};
  Aim own = candidates.front().aim;
  own.passes_over_record = file.source_from_view.has_value();
  return own;
}

}  // namespace undistort
