#include "config/camera_choice.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>

#include "config/document/text.h"
#include "config/naming_errors.h"

namespace undistort {
namespace {

using Records = std::vector<CameraRecord>;

std::string list_cameras(const Records& cameras) {
  const std::size_t most = cameras.back().is_alternative ? 3 : 12;
  std::string list;
  for (std::size_t i = 0; i < std::min(cameras.size(), most); ++i) {
    const CameraRecord& camera = cameras[i];
    list +=
        fmt::format("{}{} ({}{}f = {:.6g})", i > 0 ? ", " : "", camera.name.empty() ? std::to_string(i) : camera.name,
                    camera.size ? to_string(*camera.size) : "", camera.size ? ", " : "", camera.matrix.linear.x.x);
  }
  return cameras.size() > most ? fmt::format("{} and {} more", list, cameras.size() - most) : list;
}

bool same_camera(const CameraRecord& a, const CameraRecord& b) {
  return a.lens == b.lens && a.problem == b.problem && a.matrix == b.matrix && a.size == b.size && a.view == b.view;
}

// A mode's identifier ends with its stabilisation. Of the modes that share one, those of the profile's shape are alike.
const CameraRecord* mode_ending_with(const Records& cameras, std::string_view ending) {
  const CameraRecord* found = nullptr;
  for (const CameraRecord& mode : cameras) {
    if (!mode.is_alternative || mode.size != cameras[0].size || !mode.name.ends_with("-" + std::string(ending)))
      continue;
    if (found != nullptr && !same_camera(*found, mode)) return nullptr;
    found = &mode;
  }
  return found;
}

// A name comes before an index, since COLMAP's names are numbers.
const CameraRecord& camera_called(const Records& cameras, std::string_view name) {
  const CameraRecord* found = nullptr;
  for (const CameraRecord& camera : cameras) {
    // ROS names are paths: `left` finds `/left` and `narrow_stereo/left`.
    if (camera.name != name && !camera.name.ends_with("/" + std::string(name))) continue;
    if (found != nullptr && !same_camera(*found, camera)) {
      throw UsageError("several cameras are called '" + printable(name) + "'; give --camera an index from 0");
    }
    found = &camera;
  }
  for (std::size_t i = 0; i < cameras.size() && found == nullptr; ++i) {
    if (name == std::to_string(i)) found = &cameras[i];
  }
  // As in keys, letter case and punctuation do not matter: `cam_3` finds `cam3`, and `left_hd` finds `LEFT-HD`.
  const auto is_alike = [&](const CameraRecord& camera) { return name_words(camera.name) == name_words(name); };
  if (found == nullptr && !name_words(name).empty() && std::ranges::count_if(cameras, is_alike) == 1)
    found = &*std::ranges::find_if(cameras, is_alike);
  if (found == nullptr) found = mode_ending_with(cameras, name);
  if (found != nullptr) return *found;
  throw UsageError(fmt::format("--camera '{}' is none of its cameras: {}", printable(name), list_cameras(cameras)));
}

const CameraRecord& one_camera(const Records& cameras, const std::string& name) {
  if (!name.empty()) return camera_called(cameras, name);
  if (std::all_of(cameras.begin(), cameras.end(),
                  [&](const auto& c) { return c.is_alternative || same_camera(c, cameras[0]); })) {
    return cameras[0];
  }
  throw UsageError(fmt::format("it has {} different cameras; choose one with --camera NAME or an index from 0{}: {}",
                               cameras.size(), cameras.size() == 2 ? ", or rectify them with --stereo" : "",
                               list_cameras(cameras)));
}

Records two_cameras(const Records& cameras, const std::string& names) {
  if (cameras.size() < 2)
    throw UsageError("--stereo needs two cameras, and it has one; give the other with a second -c");
  if (names.empty() && cameras.size() == 2) {
    const std::optional<DefinedView>& first = cameras[0].view;
    const std::optional<DefinedView>& second = cameras[1].view;
    if (first && second && first->translation.x < 0 && second->translation == Vec3{}) {
      throw UsageError("the first has the baseline in its P, and so is the right camera; give the left one first");
    }
    return cameras;
  }
  const std::vector<std::string_view> pair = split(names, ",");
  if (pair.size() != 2) throw UsageError("choose the pair with --camera LEFT,RIGHT: " + list_cameras(cameras));
  return {camera_called(cameras, pair[0]), camera_called(cameras, pair[1])};
}

void settle_model(CameraRecord& camera, ModelChoice choice) {
  LensSpec& lens = camera.lens;
  const std::string wanted = choice == ModelChoice::fisheye ? "fisheye" : "radtan";
  if (!lens.model.empty()) {
    if (choice == ModelChoice::from_file || lens.model == wanted || (lens.model == "pinhole" && wanted == "radtan"))
      return;
    throw UsageError("the file says that the lens is " + lens.model + ", which --model " + wanted +
                     " contradicts; if the file is wrong, correct its label");
  }
  if (choice == ModelChoice::from_file && !camera.model_question.empty()) {
    throw UsageError(camera.model_question +
                     "; say which of OpenCV's models it is with --model radtan or --model fisheye");
  }
  if (choice == ModelChoice::from_file && lens.coefficients.size() == 4) {
    throw UsageError(
        "its 4 distortion coefficients may be radial-tangential or fisheye; say which with "
        "--model radtan or --model fisheye");
  }
  lens.model = wanted;
  if (wanted == "fisheye" && !camera.fisheye_coefficients.empty()) lens.coefficients = camera.fisheye_coefficients;
}

// As a share of each side.
Vec2 place_in_frame(Vec2 point, Size size) { return {(point.x + 0.5) / size.width, (point.y + 0.5) / size.height}; }

// --calibration-size says what the numbers are for, and is easily taken for the size to rescale them to.
void check_given_size(const CameraRecord& record, Size given) {
  const Vec2 share = place_in_frame(record.matrix.offset, given);
  if (record.fits_any_size || record.size == given || std::max(share.x, share.y) < 1) return;
  throw UsageError(
      fmt::format("its principal point lies outside --calibration-size {}, which is the size that the calibration "
                  "was made at, not that of the frames",
                  to_string(given)));
}

// Numbers that were made for another resolution put the principal point towards one corner, or outside.
void check_stated_size(Vec2 center, Size size) {
  const Vec2 share = place_in_frame(center, size);
  const double low = std::min(share.x, share.y);
  const double high = std::max(share.x, share.y);
  if (low > 0 && high < 1 && high > 0.3 && low < 0.7) return;
  throw UsageError(
      fmt::format("the principal point lies at {:.0f} % of the width and {:.0f} % of the height of {}, so the numbers "
                  "seem to belong "
                  "to another size, near {:.0f}x{:.0f}; give the true size with --calibration-size WxH",
                  100 * share.x, 100 * share.y, to_string(size), 2 * center.x + 1, 2 * center.y + 1));
}

ChosenCamera with_camera(CameraRecord record) {
  Camera camera = naming_errors("distortion coefficients",
                                [&] { return Camera(record.lens, record.matrix, record.size.value_or(Size{})); });
  const Vec2 focal = camera.focal_length();
  if (!is_finite(camera.principal_point()) || !is_finite(focal) || !(focal.x > 0 && focal.y > 0)) {
    throw UsageError("distortion coefficients: the lens has no picture even on its axis");
  }
  return {std::move(record), std::move(camera)};
}

}  // namespace

std::string camera_numbers(const CameraRecord& camera) {
  const Affine2& k = camera.matrix;
  return fmt::format("{} {} {} {} {} {} {} {}", camera.lens.model, fmt::join(camera.lens.coefficients, ","),
                     k.linear.x.x, k.linear.x.y, k.linear.y.y, k.offset.x, k.offset.y,
                     to_string(camera.size.value_or(Size{})));
}

std::vector<ChosenCamera> choose_cameras(const Calibration& calibration, const GeometrySettings& settings) {
  Records records = settings.stereo == Stereo::off ? Records{one_camera(calibration.cameras, settings.camera)}
                                                   : two_cameras(calibration.cameras, settings.camera);
  std::vector<ChosenCamera> chosen;
  for (CameraRecord& record : records) {
    if (!record.problem.empty()) throw UsageError(record.problem);
    settle_model(record, settings.model);
    if (settings.calibration_size) {
      check_given_size(record, *settings.calibration_size);
      record.size = settings.calibration_size;
    } else if (record.size && !record.fits_any_size) {
      check_stated_size(record.matrix.offset, *record.size);
    }
    chosen.push_back(with_camera(std::move(record)));
  }
  return chosen;
}

ChosenCamera choose_view_camera(const Calibration& calibration, const GeometrySettings& settings) {
  const bool has_choice = calibration.cameras.size() > 1;
  CameraRecord record =
      one_camera(calibration.cameras, has_choice ? settings.camera.substr(0, settings.camera.find(',')) : "");
  if (record.fits_any_size) throw UsageError("it gives only an angle, which --fov takes");
  if (record.view) {
    return with_camera({.name = record.name,
                        .matrix = record.view->matrix,
                        .size = record.view->size ? record.view->size : record.size,
                        .source_from_view = record.source_from_view,
                        .quarter_turns = record.quarter_turns});
  }
  const std::vector<double>& terms = record.lens.coefficients;
  if (record.lens.model == "fisheye" && std::all_of(terms.begin(), terms.end(), [](double k) { return k == 0; })) {
    record.lens = {"equidistant"};
  }
  if (record.lens.model.empty()) record.lens = {};
  if (std::count(projection_names.begin(), projection_names.end(), record.lens.model) > 0) return with_camera(record);
  const Camera real = with_camera(record).camera;
  const Vec2 focal = real.focal_length();
  const Vec2 center = real.principal_point();
  return with_camera({.matrix = camera_matrix(focal.x, focal.y, center.x, center.y), .size = record.size});
}

}  // namespace undistort
