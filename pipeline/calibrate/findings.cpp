#include "pipeline/calibrate/findings.h"

#include <spdlog/fmt/fmt.h>

#include "pipeline/calibrate/board/layout.h"
#include "pipeline/calibrate/fit/board_pose.h"
#include "pipeline/calibrate/fit/board_shape.h"
#include "pipeline/calibrate/fit/model_choice.h"
#include "pipeline/calibrate/view_choice.h"
#include "warp/error.h"

namespace undistort {
namespace {

// A lens is nearly round, so the farthest corner vouches for the others in part.
constexpr double least_reach = 0.4;
constexpr double least_farthest_reach = 0.7;
constexpr double most_focal_uncertainty = 0.015;
constexpr double least_tilt = radians(10);
constexpr const char* tilt_advice = "film it nearer, and tilted by about 30 degrees to the left, right, top and bottom";

// RMS pixels. Large frames resolve less than a pixel.
double most_error(Size size) { return std::max(1.0, std::hypot(size.width, size.height) / 2500); }

std::string lack_in_fit(const Findings& findings, std::size_t camera) {
  const LensFit& fit = findings.fits[camera];
  const Footage& footage = findings.footage[camera];
  const ModelFit& closest = fit.closest();
  constexpr const char* causes = "keep the board flat and still, and turn off zoom, autofocus and stabilisation";
  if (!closest.camera || closest.error > most_error(footage.size) || 2 * fit.dropped_views.size() > fit.views.size()) {
    const std::string nearest = closest.camera ? fmt::format(" (the closest is off by {:.2f} px, without {} of them)",
                                                             closest.error, fit.dropped_views.size())
                                               : "";
    return fmt::format("no lens explains the views{}; {}", nearest, causes);
  }
  if (fit.changes_midway) {
    return "the earlier and the later views are of different lenses; give one camera's, or --stereo for a pair, and "
           "turn off zoom and autofocus";
  }
  if (std::string lack = lack_in_views(footage, fit.views); !lack.empty()) return lack;
  if (!is_tilted_enough(*closest.camera, fit.views)) {
    return fmt::format("the board is hardly tilted, which leaves the focal length open; {}", tilt_advice);
  }
  // A model that does not fold may still be far from the lens.
  if (!findings.model ||
      findings.chosen(camera).error > std::min(most_error(footage.size), std::max(2 * closest.error, 0.3))) {
    return "each model that fits the views folds back inside the frame; film the board right into all four corners";
  }
  if (const double uncertainty = findings.chosen(camera).focal_uncertainty; !(uncertainty <= most_focal_uncertainty)) {
    return fmt::format("the views give the focal length only to {:.1f} %; turn off zoom and autofocus, and {}",
                       100 * uncertainty, tilt_advice);
  }
  return "";
}

std::string lack_in_pair(const PairFit& pair, const Findings& findings, bool is_side_by_side) {
  if (pair.shared_moments < fewest_pair_moments) {
    return fmt::format(
        "both cameras saw the board at only {} moments, and {} are needed; film it where both can see it",
        pair.shared_moments, fewest_pair_moments);
  }
  if (pair.is_one_camera) return "the two inputs are of one camera: there is no baseline between them";
  // Rows match about as well as each camera fits, unless the board has moved between their pictures.
  const double expected = 4 * std::max(findings.chosen(0).error, findings.chosen(1).error);
  const double most = most_error(findings.footage[0].size);
  if (pair.used_moments == 0 || pair.row_error > std::clamp(expected, 0.3 * most, most)) {
    return "the two cameras' views do not agree; they must be taken at the same moments, and be given in the same "
           "order";
  }
  const Vec3 right_camera = inverse(pair.right_from_left).translation;
  if (!is_side_by_side && -right_camera.x > std::abs(right_camera.y)) {
    return "the second camera is to the left of the first; give the left one's inputs first";
  }
  return "";
}

}  // namespace

const Camera& Findings::camera(std::size_t index) const {
  const std::optional<Camera>& found = chosen(index).camera;
  if (!found) throw Error("the chosen model has no fit");
  return *found;
}

std::string lack_in_views(const Footage& footage, const Sightings& views) {
  if (views.size() < fewest_views) {
    return fmt::format(
        "it takes {} sharp, different views of the board, and this has {}; film it in more places, "
        "near and far, and tilted each way",
        fewest_views, views.size());
  }
  const BoardCoverage coverage(footage, views);
  std::string bare = coverage.corners_short_of(least_reach);
  if (bare.empty() && std::ranges::max(coverage.reach()) < least_farthest_reach)
    bare = coverage.corners_short_of(good_reach);
  if (bare.empty()) return "";
  return fmt::format("the board stays far from {}, where the lens would be a guess; film it there", bare);
}

bool is_tilted_enough(const Camera& camera, const Sightings& views) {
  std::vector<Vec3> normals;
  Vec3 usual;
  int slanting = 0;  // To the line of sight.
  for (const Sighting& view : views) {
    const std::optional<Pose> pose = locate_board(camera, view);
    if (!pose) continue;
    usual = usual + normals.emplace_back(transposed(pose->rotation).z);
    const cv::Scalar middle = cv::mean(view.on_board);
    const Vec3 sight = corner_in_camera(*pose, cv::Point3d(middle[0], middle[1], 0));
    slanting += std::abs(dot(normals.back(), normalized(sight))) < std::cos(least_tilt) ? 1 : 0;
  }
  const auto turned =
      std::ranges::count_if(normals, [&](Vec3 normal) { return angle_between(normal, usual) > least_tilt; });
  return turned >= 3 && slanting >= 3;
}

Findings find_calibration(std::vector<Footage> footage, const CalibrateSettings& settings,
                          const std::stop_token& stop) {
  Findings findings{std::move(footage)};
  const std::size_t count = findings.footage.size();
  const auto is_refused = [&](const auto& lack_in) {
    for (std::size_t i = 0; i < count && findings.refusal.empty(); ++i) {
      const std::string lack = lack_in(i);
      if (!lack.empty()) findings.refusal = (count > 1 ? findings.name(i) + " camera: " : "") + lack;
    }
    return !findings.refusal.empty();
  };

  for (const Footage& own : findings.footage) findings.fits.push_back({choose_views(own.sightings, own.size)});
  if (is_refused([&](std::size_t i) { return lack_in_views(findings.footage[i], findings.fits[i].views); }))
    return findings;

  for (std::size_t i = 0; i < count; ++i) {
    findings.fits[i] = fit_lens(findings.fits[i].views,
                                {findings.footage[i].size, findings.coverage(i).image_circle(), settings.model, stop});
  }
  findings.model = choose_model(findings.fits);
  if (is_refused([&](std::size_t i) { return lack_in_fit(findings, i); }) && settings.model) {
    findings.refusal += settings.model == ModelChoice::radtan ? ", or try --model fisheye" : ", or try --model radtan";
  }
  if (!findings.refusal.empty() || count == 1) return findings;

  const auto sightings = [&](int eye) {
    return with_true_centers(with_shape(findings.footage[eye].sightings, findings.fits[eye].shape),
                             findings.camera(eye));
  };
  PairFit pair =
      fit_pair({findings.camera(0), findings.camera(1)}, {sightings(0), sightings(1)}, alike_turns(settings.board));
  pair.right_from_left.translation = pair.right_from_left.translation * settings.board.square.value_or(1);
  findings.refusal = lack_in_pair(pair, findings, settings.inputs.size() == 1);
  findings.pair = pair;
  return findings;
}

}  // namespace undistort
