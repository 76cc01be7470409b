#include "pipeline/calibrate/fit/lens_fit.h"

#include "pipeline/calibrate/fit/board_pose.h"
#include "pipeline/calibrate/fit/board_shape.h"
#include "pipeline/calibrate/fit/model_choice.h"
#include "warp/error.h"
#include "warp/thread_pool.h"

namespace undistort {
namespace {

// In the order of preference: fewer coefficients, and then the model that more programs read.
constexpr std::array<LensForm, 5> lens_forms{
    {{"radtan", 4}, {"radtan", 5}, {"fisheye", 2}, {"fisheye", 4}, {"radtan", 8}}};
constexpr int fold_count = 4;

class LensFitter {
 public:
  LensFitter(const Sightings& views, const LensFitSetup& setup) : all_(views), setup_(setup) {
    fit_.views = views;
    for (const LensForm form : lens_forms) fit_.models.push_back({form});
  }

  LensFit run() {
    const Camera rough = rough_camera(all_, setup_.size);
    const Sightings as_seen = std::exchange(all_, with_true_centers(all_, rough));
    // A view that is read wrongly could lead the solvers astray for good.
    drop_outliers(rough, 4);
    settle(rough);
    if (const std::optional<Camera> better = fit_.closest().camera; better && as_seen[0].circle_area > 0) {
      all_ = with_true_centers(as_seen, *better);
      drop_outliers(*better, 1);
      settle(*better);
    }
    // A strong bend is first measured without the corners that it made outliers.
    for (int round = 0; round < 2; ++round) {
      const std::optional<Camera> bent = fit_shape();
      if (!bent) break;
      drop_outliers(*bent, 1);
      settle(*bent);
    }
    fit_.changes_midway = changes_midway();
    std::erase_if(fit_.models, [&](const ModelFit& model) {
      return setup_.model && model.form.is_fisheye() != (setup_.model == ModelChoice::fisheye);
    });
    hold_out();
    return std::move(fit_);
  }

 private:
  std::optional<Camera> solve(LensForm form, const Sightings& views, const Camera& start) const {
    if (setup_.stop.stop_requested()) throw Error("interrupted");
    return solve_lens(form, views, start);
  }

  // A solver that starts far off may stop early, with poses that it found through the wrong lens.
  ModelFit converged(LensForm form, const Camera& start) const {
    ModelFit fit{form};
    for (int attempt = 0; attempt < 4; ++attempt) {
      const std::optional<Camera> camera = solve(form, fit_.views, fit.camera.value_or(start));
      const double error = camera ? root_mean_square(corner_errors(*camera, fit_.views)) : unbounded_error;
      if (!(error < 0.99 * fit.error)) break;
      fit = {form, camera, error};
    }
    return fit;
  }

  // Each model starts from the simpler one of its kind. Returns the closest fit so far.
  Camera fit_all(const Camera& start) {
    pool_.for_each(2, [&](int kind) {
      Camera from = start;
      for (std::size_t i = 0; i < lens_forms.size(); ++i) {
        if (lens_forms[i].is_fisheye() != (kind == 1)) continue;
        const ModelFit& model = fit_.models[i] = converged(lens_forms[i], from);
        if (model.camera) from = *model.camera;
      }
    });
    const ModelFit& best = fit_.closest();
    const auto typical_error = [&](const Camera& camera) { return median(corner_errors(camera, fit_.views)); };
    return best.camera && typical_error(*best.camera) < typical_error(start) ? *best.camera : start;
  }

  void settle(Camera best) {
    for (int round = 0; round < 4; ++round) {
      best = fit_all(best);
      // The fisheye solver takes undamped steps, and may need the other kind's fit to start from.
      const bool needs_better_start = round == 0 && std::ranges::any_of(fit_.models, [](const ModelFit& model) {
                                        return model.form.is_fisheye() && !model.camera;
                                      });
      if (round == 3 || !(drop_outliers(best, 1) || needs_better_start)) break;
    }
  }

  // Nothing if the shape so far will do.
  std::optional<Camera> fit_shape() {
    const ModelFit& best = fit_.closest();
    if (!best.camera) return std::nullopt;
    const auto shaped = fit_board_shape(fit_.views, *best.camera, std::bind_front(&LensFitter::solve, this, best.form));
    if (!shaped) return std::nullopt;
    fit_.shape = shaped->shape;
    all_ = with_shape(std::move(all_), fit_.shape);
    return shaped->camera;
  }

  // One lens can nearly pass for two that are alike, since each view's pose takes up most of the difference.
  bool changes_midway() {
    const ModelFit& whole = fit_.closest();
    if (!whole.camera) return false;
    Sightings in_order = fit_.views;
    std::ranges::sort(in_order, {}, &Sighting::moment);
    const auto middle = in_order.begin() + std::ssize(in_order) / 2;
    const std::array<Sightings, 2> halves{{{in_order.begin(), middle}, {middle, in_order.end()}}};
    std::array<std::optional<Camera>, 2> cameras;
    pool_.for_each(2, [&](int half) { cameras[half] = solve(whole.form, halves[half], *whole.camera); });
    const auto& [early, late] = cameras;
    if (!early || !late) return false;

    std::vector<double> errors = corner_errors(*early, halves[0]);
    std::ranges::copy(corner_errors(*late, halves[1]), std::back_inserter(errors));
    const double difference = std::max(norm(early->principal_point() - late->principal_point()),
                                       std::abs(early->focal_length().x - late->focal_length().x));
    return root_mean_square(errors) < 0.8 * whole.error && difference > 0.01 * early->focal_length().x;
  }

  // Every view is judged anew. Returns whether that changed anything.
  bool drop_outliers(const Camera& camera, double leniency) {
    const double limit = leniency * outlier_limit(corner_errors(camera, all_));
    LensFit next{.models = fit_.models, .shape = fit_.shape};
    for (const Sighting& view : all_) {
      std::optional<Sighting> kept = without_outliers(camera, view, limit);
      if (kept) {
        next.dropped_corners += view.size() - kept->size();
        next.views.push_back(std::move(*kept));
      } else {
        next.dropped_views.push_back(view.name);
      }
    }
    const bool is_same = next.dropped_views == fit_.dropped_views && next.dropped_corners == fit_.dropped_corners;
    fit_ = std::move(next);
    return !is_same;
  }

  // Fits each model again without each fold of the views, which then judges it.
  void hold_out() {
    std::vector<std::optional<Camera>> trials(fit_.models.size() * fold_count);
    pool_.for_each(static_cast<int>(trials.size()), [&](int index) {
      const ModelFit& model = fit_.models[index / fold_count];
      if (!model.camera) return;
      Sightings others;
      for (int i = 0; i < std::ssize(fit_.views); ++i) {
        if (i % fold_count != index % fold_count) others.push_back(fit_.views[i]);
      }
      trials[index] = solve(model.form, others, *model.camera);
    });
    pool_.for_each(static_cast<int>(fit_.models.size()), [&](int index) {
      std::vector<Camera> own;
      for (const std::optional<Camera>& trial : std::span(trials).subspan(index * fold_count, fold_count)) {
        if (trial) own.push_back(*trial);
      }
      judge(fit_.models[index], own);
    });
  }

  void judge(ModelFit& model, const std::vector<Camera>& trials) const {
    if (!model.camera) return;
    const Camera& camera = *model.camera;
    const std::optional<double> circle = model.form.is_fisheye() ? setup_.image_circle : std::nullopt;
    model.folds = folds_in_picture(camera, circle);
    if (trials.size() < fold_count) return;

    std::vector<double> errors;
    for (std::size_t i = 0; i < fit_.views.size(); ++i) {
      const std::vector<double> own = corner_errors(trials[i % fold_count], fit_.views[i]);
      model.held_out_view_errors.push_back(root_mean_square(own));
      errors.insert(errors.end(), own.begin(), own.end());
    }
    model.held_out_error = root_mean_square(errors);

    const double jackknife = std::sqrt(fold_count - 1);
    std::vector<double> changes(fold_count);
    for (int i = 0; i < fold_count; ++i) changes[i] = trials[i].focal_length().x / camera.focal_length().x - 1;
    model.focal_uncertainty = jackknife * root_mean_square(changes);
    model.frame_uncertainty = jackknife * disagreement_in_picture(camera, trials, setup_.image_circle);
  }

  Sightings all_;
  const LensFitSetup& setup_;
  LensFit fit_;
  ThreadPool pool_;
};

}  // namespace

LensFit fit_lens(const Sightings& views, const LensFitSetup& setup) { return LensFitter(views, setup).run(); }

double outlier_limit(const std::vector<double>& errors) { return std::max(5 * median(errors), 0.5); }

// The worst go first, since a stray corner drags the pose, and so the others, off.
std::optional<Sighting> without_outliers(const Camera& camera, const Sighting& view, double most_error) {
  for (Sighting kept = view; kept.is_usable() && kept.size() >= 0.75 * view.size();) {
    const std::vector<double> errors = corner_errors(camera, kept);
    const double worst = std::ranges::max(errors);
    if (worst <= most_error) return kept;
    kept = kept.where([&](std::size_t i) { return errors[i] < 0.8 * worst || errors[i] <= most_error; });
  }
  return std::nullopt;
}

}  // namespace undistort
