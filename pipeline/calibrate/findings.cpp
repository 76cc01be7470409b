#include "pipeline/calibrate/findings.h"

#include <spdlog/fmt/fmt.h>

#include "pipeline/calibrate/fit/board_pose.h"
#include "pipeline/calibrate/view_choice.h"
#include "warp/error.h"

namespace undistort {
namespace {

// A lens is nearly round, so the farthest corner vouches for the others in part.
constexpr double least_reach = 0.4;
constexpr double least_farthest_reach = 0.7;
constexpr double most_focal_uncertainty = 0.015;
constexpr const char* tilt_advice = "film it nearer, and tilted by about 30 degrees to the left, right, top and bottom";

// RMS pixels. Large frames resolve less than a pixel.
double most_error(Size size) { return std::max(1.0, std::hypot(size.width, size.height) / 2500); }

std::string lack_in_fit(const Findings& findings, std::size_t camera) {
  const LensFit& fit = findings.fits[camera];
  const Footage& footage = findings.footage[camera];
  const ModelFit& closest = *std::ranges::min_element(fit.models, {}, &ModelFit::error);
  constexpr const char* causes = "keep the board flat and still, and turn off zoom, autofocus and stabilisation";
  if (!closest.camera || closest.error > most_error(footage.size) || 2 * fit.dropped_views.size() > fit.views.size()) {
    return fmt::format("no lens explains the views (the closest is off by {:.2f} px, without {} of them); {}",
                       closest.error, fit.dropped_views.size(), causes);
  }
  if (std::string lack = lack_in_views(footage, fit.views); !lack.empty()) return lack;
  if (!is_tilted_enough(*closest.camera, fit.views)) {
    return fmt::format("the board faces much the same way throughout, which leaves the focal length open; {}",
                       tilt_advice);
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

std::string lack_in_pair(const PairFit& pair, Size size) {
  if (pair.shared_moments < fewest_pair_moments) {
    return fmt::format(
        "both cameras saw the board at only {} moments, and {} are needed; film it where both can see it",
        pair.shared_moments, fewest_pair_moments);
  }
  if (pair.is_one_camera) return "the two inputs are of one camera: there is no baseline between them";
  if (pair.used_moments == 0 || pair.row_error > most_error(size)) {
    return "the two cameras' views do not agree; they must be taken at the same moments, and be given in the same "
           "order";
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
        "there are {} sharp, different views of the board, and {} are needed; film it in more places, "
        "near and far, and tilted each way",
        views.size(), fewest_views);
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
  for (const Sighting& view : views) {
    if (const auto pose = locate_board(camera, view))
      usual = usual + normals.emplace_back(transposed(pose->rotation).z);
  }
  return std::ranges::count_if(normals, [&](Vec3 normal) { return angle_between(normal, usual) > radians(10); }) >= 3;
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

  PairFit pair =
      fit_pair({findings.camera(0), findings.camera(1)}, {findings.footage[0].sightings, findings.footage[1].sightings},
               settings.board.corners, !settings.board.has_markers);
  pair.right_from_left.translation = pair.right_from_left.translation * settings.board.square.value_or(1);
  findings.refusal = lack_in_pair(pair, findings.footage[0].size);
  findings.pair = pair;
  return findings;
}

}  // namespace undistort
