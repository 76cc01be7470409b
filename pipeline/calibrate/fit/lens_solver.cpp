#include "pipeline/calibrate/fit/lens_solver.h"

#include "config/log.h"
#include "pipeline/calibrate/fit/board_pose.h"
#include "pipeline/calibrate/statistics.h"
#include "warp/error.h"

namespace undistort {
namespace {

struct SolverInput {
  std::vector<std::vector<cv::Point3f>> on_board;
  std::vector<std::vector<cv::Point2f>> pixels;
};

SolverInput solver_input(const Sightings& views, const Camera& start, double widest_angle) {
  SolverInput input;
  for (const Sighting& view : views) {
    const Sighting ahead =
        view.where([&](std::size_t i) { return angle_off_axis(start, view.pixels[i]) < widest_angle; });
    if (!ahead.is_usable()) continue;
    input.on_board.push_back(ahead.points());
    input.pixels.push_back(ahead.pixels);
  }
  return input;
}

// The first two radial terms that bend rays as `start` does, where the board has been.
cv::Vec2d radial_terms(bool is_fisheye, const SolverInput& input, const Camera& start) {
  cv::Matx22d normal;
  cv::Vec2d target;
  for (const std::vector<cv::Point2f>& pixels : input.pixels) {
    for (const cv::Point2f pixel : pixels) {
      const Vec3 ray = start.unproject(from_cv(pixel));
      const double angle = angle_between(ray, {0, 0, 1});
      const double r = is_fisheye ? angle : std::tan(angle);
      const cv::Vec2d powers(std::pow(r, 3), std::pow(r, 5));
      normal += powers * powers.t();
      target += powers * (norm(start.lens().project(ray)) - r);
    }
  }
  return normal.solve(target, cv::DECOMP_SVD);
}

std::vector<double> starting_coefficients(LensForm form, const SolverInput& input, const Camera& start) {
  std::vector<double> coefficients = start.spec().coefficients;
  if (start.spec().model != form.model || std::ssize(coefficients) > form.coefficients) {
    const cv::Vec2d terms = radial_terms(form.is_fisheye(), input, start);
    coefficients = {terms[0], terms[1]};
  }
  coefficients.resize(form.coefficients);
  coefficients.resize(std::max(form.coefficients, form.is_fisheye() ? 4 : 5));
  return coefficients;
}

std::optional<Camera> solve_with_opencv(LensForm form, const SolverInput& input, const Camera& start) {
  if (input.pixels.size() < 3) return std::nullopt;
  cv::Mat k(to_cv(start.matrix()));
  cv::Mat d(starting_coefficients(form, input, start), true);
  std::vector<cv::Mat> rotations;
  std::vector<cv::Mat> translations;
  const cv::TermCriteria enough(cv::TermCriteria::COUNT | cv::TermCriteria::EPS, 60, 1e-7);
  try {
    if (form.is_fisheye()) {
      const int fixed = form.coefficients < 4 ? fisheye_flags::CALIB_FIX_K3 | fisheye_flags::CALIB_FIX_K4 : 0;
      cv::fisheye::calibrate(input.on_board, input.pixels, to_cv(start.size()), k, d, rotations, translations,
                             fisheye_flags::CALIB_USE_INTRINSIC_GUESS | fisheye_flags::CALIB_RECOMPUTE_EXTRINSIC |
                                 fisheye_flags::CALIB_FIX_SKEW | fixed,
                             enough);
    } else {
      const int terms = form.coefficients < 5 ? cv::CALIB_FIX_K3 : form.coefficients > 5 ? cv::CALIB_RATIONAL_MODEL : 0;
      cv::calibrateCamera(input.on_board, input.pixels, to_cv(start.size()), k, d, rotations, translations,
                          cv::CALIB_USE_INTRINSIC_GUESS | cv::CALIB_USE_LU | terms, enough);
    }
    const cv::Matx33d m = k;
    const Vec2 middle{m(0, 2), m(1, 2)};
    if (!cv::checkRange(d) || !(std::min(m(0, 0), m(1, 1)) > 1) || !is_inside(middle, start.size()))
      return std::nullopt;
    return Camera({std::string(form.model), {d.ptr<double>(), d.ptr<double>() + form.coefficients}},
                  camera_matrix(m(0, 0), m(1, 1), middle.x, middle.y), start.size());
  } catch (const cv::Exception& failure) {
    logger().debug("OpenCV cannot fit {}: {}", form.model, failure.err);
  } catch (const UsageError& refusal) {
    logger().debug("OpenCV's fit of {} is no lens: {}", form.model, refusal.what());
  }
  return std::nullopt;
}

}  // namespace

Camera rough_camera(const Sightings& views, Size size) {
  const Vec2 middle = frame_center(size);
  const Sightings some(views.begin(), views.begin() + std::min<std::ptrdiff_t>(std::ssize(views), 16));
  const Camera lens({"fisheye"}, camera_matrix(1, 1, 0, 0), size);
  const auto at = [&](cv::Point2d steps) {
    const auto focal = [&](double step) { return norm(middle) * std::pow(1.17, step); };
    return lens.with_sensor(camera_matrix(focal(steps.x), focal(steps.y), middle.x, middle.y), size);
  };
  cv::Point2d best;
  double least_error = unbounded_error;
  const auto consider = [&](cv::Point2d steps) {
    const double error = quantile(corner_errors(at(steps), some), 0.75);
    if (error < least_error) std::tie(best, least_error) = std::pair(steps, error);
  };
  // From a small circle in the frame to a long lens, with square and with oblong pixels.
  for (int step = -10; step <= 26; ++step) {
    const int oblong = step % 2 == 0 ? 2 : -2;
    consider(cv::Point(step, step));
    consider(cv::Point(step + oblong, step - oblong));
  }
  // Finely, since the solvers fail if a ray that seems to come from ahead does not.
  double stride = 1;
  for (int move = 0; move < 16 && stride > 0.1; ++move) {
    const cv::Point2d from = best;
    for (const cv::Point2d way : {cv::Point2d(1, 0), {0, 1}, {1, 1}, {1, -1}}) {
      consider(from + way * stride);
      consider(from - way * stride);
    }
    if (best == from) stride /= 2;
  }
  return at(best);
}

// Both solvers put every ray through a pinhole, and a step that takes one behind it is their end.
std::optional<Camera> solve_lens(LensForm form, const Sightings& views, const Camera& start) {
  const SolverInput wide = solver_input(views, start, radians(86));
  if (std::optional<Camera> camera = solve_with_opencv(form, wide, start)) return camera;
  const SolverInput narrower = solver_input(views, start, radians(70));
  return narrower.pixels == wide.pixels ? std::nullopt : solve_with_opencv(form, narrower, start);
}

}  // namespace undistort
