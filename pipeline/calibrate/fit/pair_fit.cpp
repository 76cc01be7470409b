#include "pipeline/calibrate/fit/pair_fit.h"

#include "pipeline/calibrate/fit/board_pose.h"
#include "pipeline/calibrate/fit/lens_fit.h"
#include "warp/view/rectify.h"

namespace undistort {
namespace {

constexpr std::size_t most_moments = 40;

// The corners that both cameras saw, in one order.
struct Moment {
  std::array<Sighting, 2> views;
  Pose left_from_board;
  Pose right_from_left;
};

Sighting turned_board(Sighting view, const Pose& turn) {
  for (cv::Point3f& corner : view.on_board) {
    const Vec3 turned = corner_in_camera(turn, corner);
    corner = cv::Point3d(turned.x, turned.y, 0);
  }
  return view;
}

std::optional<Moment> match_corners(const std::array<Camera, 2>& cameras, const Sighting& left, const Sighting& right) {
  // The solver puts every ray through a pinhole.
  const auto is_ahead = [&](int eye, cv::Point2f pixel) { return angle_off_axis(cameras[eye], pixel) < radians(65); };
  std::vector<cv::Point2f> partners;
  const Sighting shared = left.where([&](std::size_t i) {
    const std::size_t k =
        std::ranges::find_if(right.on_board, std::bind_front(is_same_place, left.on_board[i])) - right.on_board.begin();
    if (k == right.size() || !is_ahead(0, left.pixels[i]) || !is_ahead(1, right.pixels[k])) return false;
    partners.push_back(right.pixels[k]);
    return true;
  });
  if (!shared.is_usable()) return std::nullopt;
  Moment moment{{shared, shared}};
  moment.views[1].pixels = partners;
  const std::optional<Pose> from_left = locate_board(cameras[0], moment.views[0]);
  const std::optional<Pose> from_right = locate_board(cameras[1], moment.views[1]);
  if (!from_left || !from_right) return std::nullopt;
  moment.left_from_board = *from_left;
  moment.right_from_left = *from_right * inverse(*from_left);
  return moment;
}

// Of one moment, for each way that the two cameras may have counted the board.
using Readings = std::vector<Moment>;

class PairFitter {
 public:
  PairFitter(const std::array<Camera, 2>& cameras, std::vector<Readings> moments)
      : cameras_(cameras), moments_(std::move(moments)) {}

  PairFit run() const {
    PairFit fit{.shared_moments = moments_.size()};
    if (moments_.size() < fewest_pair_moments) return fit;
    fit.right_from_left = most_agreed_pose();
    constexpr double shortest_baseline = 0.01;
    fit.is_one_camera = norm(fit.right_from_left.translation) < shortest_baseline;
    if (fit.is_one_camera) return fit;
    for (int round = 0; round < 3; ++round) {
      const std::vector<Moment> agreeing = moments_that_agree(fit.right_from_left);
      if (agreeing.size() < fewest_pair_moments) return {.shared_moments = moments_.size()};
      fit.right_from_left = solve(agreeing);
      fit.used_moments = agreeing.size();
      fit.row_error = row_error(agreeing, fit.right_from_left);
    }
    return fit;
  }

 private:
  // Pixels by which the right camera's corners miss where the left one's put them.
  double disagreement(const Moment& moment, const Pose& right_from_left) const {
    return median(corner_errors(cameras_[1], moment.views[1], right_from_left * moment.left_from_board));
  }

  const Moment& best_reading(const Readings& readings, const Pose& pose) const {
    return *std::ranges::min_element(readings, {}, [&](const Moment& moment) { return disagreement(moment, pose); });
  }

  std::vector<double> disagreements(const Pose& pose) const {
    std::vector<double> all;
    for (const Readings& readings : moments_) all.push_back(disagreement(best_reading(readings, pose), pose));
    return all;
  }

  Pose most_agreed_pose() const {
    Pose best;
    double least = unbounded_error;
    for (const Readings& readings : moments_) {
      for (const Moment& moment : readings) {
        const double error = median(disagreements(moment.right_from_left));
        if (error < least) std::tie(best, least) = std::pair(moment.right_from_left, error);
      }
    }
    return best;
  }

  std::vector<Moment> moments_that_agree(const Pose& pose) const {
    const std::vector<double> errors = disagreements(pose);
    const double limit = outlier_limit(errors);
    std::vector<Moment> agreeing;
    for (std::size_t i = 0; i < errors.size(); ++i) {
      if (errors[i] < limit) agreeing.push_back(best_reading(moments_[i], pose));
    }
    return agreeing;
  }

  Pose solve(const std::vector<Moment>& moments) const {
    const double focal = cameras_[0].focal_length().x;
    std::vector<std::vector<cv::Point3f>> on_board;
    std::array<std::vector<std::vector<cv::Point2f>>, 2> points;
    for (const Moment& moment : moments) {
      on_board.push_back(moment.views[0].points());
      for (int eye = 0; eye < 2; ++eye) {
        std::vector<cv::Point2f>& ideal = points[eye].emplace_back();
        for (const cv::Point2f pixel : moment.views[eye].pixels) {
          const Vec3 ray = cameras_[eye].unproject(from_cv(pixel));
          ideal.emplace_back(focal * ray.x / ray.z, focal * ray.y / ray.z);
        }
      }
    }
    cv::Mat pinhole(to_cv(camera_matrix(focal, focal, 0, 0)));
    cv::Mat no_distortion = cv::Mat::zeros(1, 5, CV_64F);
    cv::Mat rotation;
    cv::Mat translation;
    cv::Mat essential;
    cv::Mat fundamental;
    cv::stereoCalibrate(on_board, points[0], points[1], pinhole, no_distortion, pinhole, no_distortion,
                        to_cv(cameras_[0].size()), rotation, translation, essential, fundamental,
                        cv::CALIB_FIX_INTRINSIC | cv::CALIB_USE_LU);
    cv::Rodrigues(rotation.clone(), rotation);
    return pose_from(rotation, translation);
  }

  // As the angle about the baseline, which is the row's at the middle of the picture.
  double row_error(const std::vector<Moment>& moments, const Pose& right_from_left) const {
    const std::array<Stance, 2> stances = rectify(cameras_[0], cameras_[1], right_from_left);
    const Vec3 baseline = normalized(stances[1].translation);
    std::vector<double> errors;
    for (const Moment& moment : moments) {
      for (std::size_t i = 0; i < moment.views[0].size(); ++i) {
        const auto ray = [&](int eye) {
          return normalized(transposed(stances[eye].source_from_view) *
                            cameras_[eye].unproject(from_cv(moment.views[eye].pixels[i])));
        };
        errors.push_back(dot(normalized(cross(baseline, ray(0))), ray(1)) * cameras_[0].focal_length().x);
      }
    }
    return root_mean_square(errors);
  }

  const std::array<Camera, 2>& cameras_;
  const std::vector<Readings> moments_;
};

// Without outlying views and corners.
Sightings well_fitted(const Camera& camera, const Sightings& views) {
  const double limit = outlier_limit(corner_errors(camera, views));
  Sightings kept;
  for (const Sighting& view : views) {
    if (auto part = without_outliers(camera, view, limit)) kept.push_back(std::move(*part));
  }
  return kept;
}

}  // namespace

PairFit fit_pair(const std::array<Camera, 2>& cameras, const std::array<Sightings, 2>& sightings,
                 const std::vector<Pose>& alike_turns) {
  const Sightings rights = well_fitted(cameras[1], sightings[1]);
  std::vector<Readings> moments;
  for (const Sighting& left : well_fitted(cameras[0], sightings[0])) {
    const auto right = std::ranges::find(rights, left.moment, &Sighting::moment);
    if (right == rights.end()) continue;
    Readings readings;
    for (const Pose& turn : alike_turns) {
      if (auto moment = match_corners(cameras, left, turned_board(*right, turn))) readings.push_back(*moment);
    }
    if (!readings.empty()) moments.push_back(std::move(readings));
  }

  const std::size_t count = std::min(moments.size(), most_moments);
  std::vector<Readings> spread;
  for (std::size_t i = 0; i < count; ++i) spread.push_back(moments[i * moments.size() / count]);
  return PairFitter(cameras, std::move(spread)).run();
}

}  // namespace undistort
