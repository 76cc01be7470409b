#include "pipeline/calibrate/fit/model_choice.h"

namespace undistort {
namespace {

std::vector<Vec2> rim_of_picture(Size size, std::optional<double> image_circle) {
  constexpr int steps = 64;
  const Vec2 middle = frame_center(size);
  std::vector<Vec2> rim;
  for (int step = 0; step <= steps; ++step) {
    const double along = 2.0 * step / steps - 1;
    for (const Vec2 side : {Vec2{along, -1}, {along, 1}, {-1, along}, {1, along}}) {
      const Vec2 out{side.x * middle.x, side.y * middle.y};
      rim.push_back(middle + out * std::min(1.0, image_circle.value_or(norm(out)) / norm(out)));
    }
  }
  return rim;
}

// What speaks for one model, over all cameras.
struct ModelRecord {
  double error = 0;
  double uncertainty = 0;
  std::vector<double> view_errors;
};

ModelRecord record_of(const std::vector<LensFit>& fits, std::size_t index) {
  ModelRecord record;
  for (const LensFit& fit : fits) {
    const ModelFit& model = fit.models[index];
    record.error += model.is_sound() ? model.held_out_error : unbounded_error;
    record.uncertainty += model.frame_uncertainty;
    std::ranges::copy(model.held_out_view_errors, std::back_inserter(record.view_errors));
  }
  return record;
}

// Student's t of the views' gains. It is the views that count and not their corners, since the errors of one view's
// corners have common causes, such as a bend in the board or a rolling shutter.
double significance_of_gain(const ModelRecord& model, const ModelRecord& over) {
  std::vector<double> gains(model.view_errors.size());
  for (std::size_t i = 0; i < gains.size(); ++i) gains[i] = std::log(over.view_errors[i] / model.view_errors[i]);
  cv::Scalar mean;
  cv::Scalar deviation;
  cv::meanStdDev(gains, mean, deviation);
  return mean[0] / deviation[0] * std::sqrt(gains.size() - 1);
}

// More coefficients can follow the views' own faults, and are then wild where the board has not been. So a small gain
// must hold from view to view, and the more so the less sure the model is of the whole frame.
bool earns_its_place(const ModelRecord& model, const ModelRecord& over) {
  constexpr double plain_gain = 0.85;
  constexpr double least_gain = 0.97;
  if (model.error < plain_gain * over.error) return true;
  const double doublings = std::max(0.0, std::log2(model.uncertainty / over.uncertainty));
  return model.error < least_gain * over.error && significance_of_gain(model, over) > 2 + doublings;
}

}  // namespace

std::optional<std::size_t> choose_model(const std::vector<LensFit>& fits) {
  std::optional<std::size_t> chosen;
  for (std::size_t i = 0; i < fits[0].models.size(); ++i) {
    const ModelRecord record = record_of(fits, i);
    if (record.error < unbounded_error && (!chosen || earns_its_place(record, record_of(fits, *chosen)))) chosen = i;
  }
  return chosen;
}

// A lens's domain has no holes, so the picture's rim tells.
bool folds_in_picture(const Camera& camera, std::optional<double> image_circle) {
  double widest = 0;
  for (const Vec2 pixel : rim_of_picture(camera.size(), image_circle)) {
    const Vec3 ray = camera.unproject(pixel);
    if (!is_finite(ray)) return true;
    widest = std::max(widest, angle_between(ray, {0, 0, 1}));
  }
  return std::ranges::any_of(camera.lens().bridged_rings(), [&](Annulus ring) { return ring.low < widest; });
}

// Fits part most at the rim, which is farthest from the views.
double disagreement_in_picture(const Camera& camera, const std::vector<Camera>& others,
                               std::optional<double> image_circle) {
  const Vec2 middle = frame_center(camera.size());
  // Also stands for a fit that folds before the place.
  const double longest_miss = 0.1 * norm(middle);
  // A calibration cannot tell which way the camera faced, so each is turned to agree in the middle.
  std::vector<Mat3> turns;
  turns.reserve(others.size());
  for (const Camera& other : others)
    turns.push_back(rotation_about(cross(normalized(camera.unproject(middle)), normalized(other.unproject(middle)))));

  double most = 0;
  for (const Vec2 pixel : rim_of_picture(camera.size(), image_circle)) {
    const Vec3 ray = camera.unproject(pixel);
    std::vector<double> misses(others.size());
    for (std::size_t i = 0; i < others.size(); ++i)
      misses[i] = std::fmin(norm(others[i].project(turns[i] * ray) - pixel), longest_miss);
    most = std::max(most, root_mean_square(misses));
  }
  return most;
}

}  // namespace undistort
