#include "config/rig.h"

#include <algorithm>

#include "config/formats/values.h"
#include "config/log.h"
#include "config/naming_errors.h"
#include "warp/view/camera_mapping.h"
#include "warp/view/coverage.h"
#include "warp/view/fit_view.h"
#include "warp/view/rectify.h"
#include "warp/view/reframing.h"

namespace undistort {
namespace {

// Written out, the numbers get all the checks that a file's do.
Calibration calibration_from(const Intrinsics& intrinsics) {
  std::string text = fmt::format("camera_matrix: [{}]\ndistortion_coefficients: [{}]\n",
                                 fmt::join(intrinsics.matrix, ", "), fmt::join(intrinsics.distortion, ", "));
  if (intrinsics.size)
    text += fmt::format("image_width: {}\nimage_height: {}\n", intrinsics.size->width, intrinsics.size->height);
  return parse_calibration({{"K and D", text}});
}

// Without a model, K and D mean what they mean to cv::undistort.
GeometrySettings with_settled_model(GeometrySettings settings) {
  if (settings.intrinsics && settings.model == ModelChoice::from_file) settings.model = ModelChoice::radtan;
  return settings;
}

Calibration read_named_calibration(const GeometrySettings& settings) {
  if (settings.intrinsics && !settings.calibration.empty())
    throw UsageError("give a calibration file or K and D, not both");
  if (settings.intrinsics) return calibration_from(*settings.intrinsics);
  if (settings.calibration.empty()) throw UsageError("give a calibration with -c, or a stored map with --map");
  std::vector paths{settings.calibration};
  if (!settings.second_calibration.empty()) paths.push_back(settings.second_calibration);
  return read_calibration(paths);
}

void check_size_option(const char* option, std::optional<Size> size, int most) {
  if (size && (std::min(size->width, size->height) < 1 || std::max(size->width, size->height) > most)) {
    throw UsageError(fmt::format("{} is {}, but a side must be 1 to {} pixels", option, to_string(*size), most));
  }
}

void check_view_settings(const GeometrySettings& settings) {
  const ViewOptions& view = settings.view;
  check_size_option("--size", view.size, max_frame_side);
  check_size_option("--calibration-size", settings.calibration_size, 2 * max_frame_side);
  if (!is_finite(Vec3{view.direction.yaw, view.direction.pitch, view.direction.roll})) {
    throw UsageError("--rotate needs three finite angles");
  }
  if (view.projection != Projection::pinhole && !settings.view_file.empty()) {
    throw UsageError("--view FILE already sets the projection, so --projection cannot");
  }
  if (settings.stereo != Stereo::off && view.projection != Projection::pinhole) {
    throw UsageError("--stereo keeps rows matched only in a pinhole view");
  }
}

constexpr int check_samples = 24;

// A sound view of a very wide lens keeps little of it too, but that is the middle.
bool shows_lens_axis(const Eye& eye) {
  return is_inside(eye.view.camera.project(inverse(eye.view.source_from_view) * Vec3{0, 0, 1}), eye.view.camera.size());
}

// Calibration tools go on to write a P even when their own fit of the view has diverged.
void check_defined_view(const Eye& eye) {
  const Coverage shares = coverage(eye, check_samples);
  const bool is_speck = shares.kept < (shows_lens_axis(eye) ? 0.05 : 0.3) * shares.valid;
  if (shares.fill <= 0.5 && !is_speck) return;
  throw UsageError(fmt::format(
      "its projection matrix gives a view that is {:.0f} % fill and shows {:.0f} % of the picture; use --view crop",
      100 * shares.fill, 100 * shares.kept));
}

void check_direction(const Eye& eye) {
  const Coverage shares = coverage(eye, check_samples);
  if (shares.kept == 0 && shares.fill == 1) throw UsageError("--rotate turns the view away from all of the picture");
}

// A view that is centred near the picture's edge, or in a lens that folds back early, is free of fill only as a speck.
void check_default_view(const Eye& eye) {
  const auto aspect = [](Size size) { return 1.0 * size.width / size.height; };
  // A --size of another shape is a wish for less of the picture.
  const double reshaping = aspect(eye.view.camera.size()) / aspect(eye.source.size());
  const double least = (shows_lens_axis(eye) ? 0.02 : 0.05) * std::min(reshaping, 1 / reshaping);
  // Most views pass on a coarse grid, between whose rows a thin one may slip.
  if (coverage(eye, check_samples).kept >= least) return;
  const double kept = coverage(eye, 10 * check_samples).kept;
  if (kept >= least) return;
  throw UsageError(fmt::format(
      "the default view would show only {:.2g} % of the picture; give --view full or --fov DEGREES for more "
      "of it, with fill, or --view crop for as much as has no fill",
      100 * kept));
}

}  // namespace

Rig::Rig(const GeometrySettings& settings) : Rig(read_named_calibration(settings), with_settled_model(settings)) {}

Rig::Rig(const Calibration& calibration, const GeometrySettings& settings)
    : settings_(settings), origin_(calibration.origin), format_(calibration.format) {
  check_view_settings(settings);
  cameras_ = naming_errors(origin_, [&] { return choose_cameras(calibration, settings); });
  CameraRecord view_record;
  if (!settings.view_file.empty() && !uses_defined_view()) {
    const Calibration file = read_calibration({&settings.view_file, 1});
    view_camera_ = naming_errors(file.origin, [&] { return choose_view_camera(file, settings); });
    // The direction in a camera file counts from another camera than the one that it describes. That of --inverse
    // describes a real lens, which is no view.
    const bool records_view = file.cameras.size() == 1 && !view_is_own_file() &&
                              view_camera_->record.source_from_view == file.cameras[0].source_from_view;
    if (records_view) view_record = file.cameras[0];
  }
  aim_ = naming_errors(origin_, [&] {
    return uses_defined_view() ? defined_aim(cameras_, settings.view.direction)
                               : recorded_aim(cameras_, view_record, settings);
  });
}

bool Rig::turns_axis() const {
  const auto is_turned = [&](std::size_t eye) { return undistort::turns_axis(aim_.source_from_view(eye)); };
  return is_turned(own_eye()) || (settings_.stereo == Stereo::side_by_side && is_turned(1));
}

bool Rig::follows_camera_file() const {
  return view_camera_ &&
         aim_.source_from_view(own_eye()) != fitted_aim(cameras_, settings_.view.direction).source_from_view(own_eye());
}

std::vector<std::string> Rig::notes() const {
  std::vector<std::string> result = camera().record.notes;
  for (const Annulus ring : camera().camera.lens().bridged_rings()) {
    result.push_back(
        fmt::format("the rational model has a pole near {:.2f} degrees from the axis; a smooth curve "
                    "bridges the ring from {:.2f} to {:.2f} degrees",
                    degrees(ring.low + ring.high) / 2, degrees(ring.low), degrees(ring.high)));
  }
  if (cameras_.size() == 2 && is_vertical(aim_.stances[1].translation)) {
    result.emplace_back("one camera stands above the other, so points match by column, not by row");
  }
  if (aim_.passes_over_record) {
    result.push_back(fmt::format("the direction in {} does not rectify this pair, so only its camera is taken",
                                 settings_.view_file.string()));
  }
  return result;
}

void Rig::report() const {
  if (cameras_.size() == 1 && is_of_rectified_pair(camera().record) && !aim_.keeps_own_rectification &&
      !(view_camera_ && settings_.inverse)) {
    logger().warn("{}: this view replaces its stereo rectification; --stereo with both cameras keeps rows matched",
                  origin_);
  }
  for (const std::string& note : notes()) logger().info("{}: {}", origin_, note);
}

bool Rig::view_is_own_file() const {
  std::error_code missing;
  return std::filesystem::equivalent(settings_.view_file, settings_.calibration, missing);
}

bool Rig::uses_defined_view() const {
  const ViewOptions& view = settings_.view;
  const bool is_wanted = settings_.view_file.empty()
                             ? view.framing == Framing::automatic && view.projection == Projection::pinhole
                             : view_is_own_file();
  return is_wanted && defines_views(cameras_);
}

// A camera file describes a pinhole as the frames are stored, and any other projection upright.
Camera Rig::upright_view_camera(Size fallback, int turns) const {
  const Camera camera = view_camera_->camera.reframed({}, view_camera_->record.size.value_or(fallback));
  return turns != 0 && can_be_turned(camera) ? turned_pinhole(camera, turns) : camera;
}

std::vector<Eye> Rig::forward_eyes(const Placement& placement, ViewOptions options, int view_turns) const {
  options.direction = aim_.direction;
  std::vector<Placement> placements;
  std::vector<Stance> stances = aim_.stances;
  for (const ChosenCamera& chosen : cameras_) {
    const Size own = chosen.record.size.value_or(placement.calibrated);
    // Each picture of a pair is corrected on its own, and must come to the same view as the other.
    if (own != placement.calibrated &&
        (placement.upright != placement.calibrated || settings_.stereo == Stereo::side_by_side)) {
      throw UsageError("the two cameras differ in size, so each needs an input of its own, of exactly its size");
    }
    placements.push_back(own == placement.calibrated ? placement : Placement{own, own});
    stances[placements.size() - 1].source = placed_camera(chosen, placements.back());
  }

  std::vector<Eye> eyes;
  if (view_camera_ || uses_defined_view()) {
    for (std::size_t i = 0; i < stances.size(); ++i) {
      Camera camera = view_camera_ ? upright_view_camera(placement.upright, view_turns)
                                   : placed_view_camera(*cameras_[i].record.view, placements[i]);
      // Frames that are put back may have been coded at a rounded size since they were made.
      if (view_camera_ && options.size != settings_.view.size && is_rounding_of(camera.size(), *options.size)) {
        const Placement rounding = place_turned(camera.size(), *options.size, view_turns, AspectChange::unknown);
        camera = camera.reframed(rounding.upright_from_calibrated, *options.size);
      }
      const Eye eye{stances[i].source, {camera, stances[i].source_from_view, stances[i].translation}};
      if (settings_.view_file.empty()) check_defined_view(eye);
      eyes.push_back({eye.source, adjust_view(eye.view, options)});
    }
  } else {
    eyes = fit_view(stances, options);
  }
  check_size_option("the output", eyes[0].view.camera.size(), max_frame_side);
  if (options.direction.yaw != 0 || options.direction.pitch != 0) check_direction(eyes[0]);
  if (options.framing == Framing::automatic && !options.fov && settings_.view_file.empty()) {
    std::ranges::for_each(eyes, check_default_view);
  }
  if (settings_.stereo == Stereo::left) eyes.pop_back();
  if (settings_.stereo == Stereo::right) eyes.erase(eyes.begin());
  return eyes;
}

// The turns that the calibration was given when these frames were made.
int Rig::inverse_turns(Size calibrated, FrameShape picture) const {
  const Size shown = turned(picture.size, picture.quarter_turns);
  if (const int turns = recorded_turns(); turns != 0) {
    // Another program may have turned the frames upright since.
    const bool are_upright = same_aspect(upright_view_camera(shown, turns).size(), picture.size);
    return are_upright && picture.quarter_turns != turns ? 0 : turns;
  }
  const std::optional<Size>& size = settings_.view.size;
  if (!view_camera_ && settings_.aspect_change != AspectChange::unknown) {
    return place(calibrated, picture, settings_.aspect_change).quarter_turns;
  }
  if (!view_camera_ && size == shown && !same_aspect_to_a_pixel(calibrated, shown) && picture.quarter_turns % 2 != 0) {
    if (shown != picture.size) return picture.quarter_turns;
    throw UsageError(
        "square frames with a rotation flag could have been made either way up; give their camera file with --view");
  }
  return !same_aspect_to_a_pixel(calibrated, picture.size) && same_aspect(calibrated, shown) ? picture.quarter_turns
                                                                                             : 0;
}

// The frames show the view. The output is the real camera's picture: at --size, or else at the frames' size if that
// has the calibration's shape, or else at the calibration's own.
Setup Rig::inverse_setup(FrameShape picture) const {
  const Size calibrated = calibrated_size(camera(), picture);
  const int turns = inverse_turns(calibrated, picture);
  const Size upright = turned(picture.size, turns);
  const bool view_has_size = view_camera_ || uses_defined_view();
  // A --size that only the frames have the shape of is the one that they were made with.
  const bool size_is_of_view = settings_.view.size == upright && !same_aspect_to_a_pixel(calibrated, upright) &&
                               settings_.aspect_change == AspectChange::unknown;
  const bool has_its_shape = !size_is_of_view && has_calibrated_shape(calibrated, upright, settings_.aspect_change);
  const Size natural = !view_camera_ && has_its_shape ? upright : calibrated;
  const Size output = size_is_of_view ? natural : settings_.view.size.value_or(natural);
  check_size_option("the output", output, max_frame_side);

  ViewOptions options = settings_.view;
  options.size = upright;
  // Fitted views depend a little on the resolution, so this one is fitted as it was when the frames were made.
  const bool has_own_size = view_camera_ || (uses_defined_view() && camera().record.view->size);
  // A view that the calibration defines is rescaled with the frames, and so takes on their rounding.
  const bool is_rounded = has_its_shape && is_rounding_of(calibrated, upright);
  const bool was_of_this_size = has_its_shape && !is_rounded
                                    ? !view_has_size
                                    : (is_rounded || settings_.aspect_change != AspectChange::unknown) && !has_own_size;
  const Size original = was_of_this_size ? upright : calibrated;
  const auto placed = [&](Size size) { return place_turned(calibrated, size, turns, settings_.aspect_change); };
  const Placement forward = placed(original);
  const Affine2 output_from_original =
      placed(output).upright_from_calibrated * inverse(forward.upright_from_calibrated);

  const bool view_is_stored =
      view_camera_ && view_camera_->record.size && same_aspect(*view_camera_->record.size, picture.size);
  const int view_turns = recorded_turns() != 0 ? recorded_turns() : view_is_stored ? turns : 0;
  Setup setup{forward_eyes(forward, options, view_turns), {upright, upright, {}, turns}};
  for (Eye& eye : setup.eyes) {
    eye.source = eye.source.reframed(output_from_original, output);
    eye = reversed(eye);
  }
  return setup;
}

Setup Rig::setup(FrameShape picture) const {
  return naming_errors(origin_, [&] {
    check_size_option("the frame", picture.size, max_frame_side);
    if (settings_.inverse) return inverse_setup(picture);
    const Placement placement = place(calibrated_size(camera(), picture), picture, settings_.aspect_change);
    // A camera file describes frames as they are stored, and so is right as it is for a calibration that does too.
    const bool is_as_stored = placement.quarter_turns == 0 && picture.quarter_turns == recorded_turns();
    return Setup{forward_eyes(placement, settings_.view, is_as_stored ? 0 : recorded_turns()), placement};
  });
}

std::optional<Size> Rig::natural_size() const {
  const CameraRecord& record = camera().record;
  if (settings_.inverse && view_camera_ && view_camera_->record.size) return view_camera_->record.size;
  if (settings_.inverse && uses_defined_view() && record.view->size) return record.view->size;
  return record.size;
}

Eye Rig::sized_eye(std::optional<Size> picture) const {
  if (!picture) picture = natural_size();
  if (!picture) throw UsageError(origin_ + ": it gives no image size; give it with --calibration-size WxH");
  const Setup fitted = setup({*picture});
  fitted.placement.report();
  return fitted.eyes[0];
}

Eye Rig::eye(std::optional<Size> picture) const {
  const ViewOptions& view = settings_.view;
  const bool is_fitted = !view_camera_ && !uses_defined_view() && view.framing != Framing::same;
  const bool needs_size = is_fitted || view.size || view.fov || camera().record.fits_any_size;
  if (picture || natural_size() || needs_size) return sized_eye(picture);
  // Any size gives the same cameras. A likely one lets a view that the file defines be checked.
  const auto side = [](double center) {
    return static_cast<int>(std::clamp(2 * center + 1, 1.0, 1.0 * max_frame_side));
  };
  const Size any{side(camera().record.matrix.offset.x), side(camera().record.matrix.offset.y)};
  const Eye forward = naming_errors(origin_, [&] { return forward_eyes({any, any}, view)[0]; });
  return settings_.inverse ? reversed(forward) : forward;
}

}  // namespace undistort
