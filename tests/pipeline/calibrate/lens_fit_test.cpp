#include "pipeline/calibrate/fit/lens_fit.h"

#include <gmock/gmock.h>

#include "pipeline/calibrate/fit/board_pose.h"
#include "pipeline/calibrate/fit/model_choice.h"
#include "tests/support/board_studio.h"

namespace undistort::test {
namespace {

constexpr Size fitted_frame{320, 240};

Camera centered(LensSpec spec, double focal) {
  return {std::move(spec), camera_matrix(focal, focal, 159.5, 119.5), fitted_frame};
}

Sightings noisy_views(const Camera& lens, cv::RNG& random, double bow = 0, double stretch = 0) {
  Sightings views;
  for (const Pose& pose : BoardStudio(lens, {9, 6}, board_ink({9, 6}), 1).tour(20, 0)) {
    Sighting& view = views.emplace_back();
    view.moment = std::ssize(views);
    for (int i = 0; i < 54; ++i) {
      const auto [row, column] = std::div(i, 9);
      view.on_board.emplace_back(column, row, 0);
      const cv::Point3d printed((column - 4) * (1 + stretch), row - 2.5, bow * std::cos((column - 4) / 4.0));
      const Vec2 pixel = lens.project(corner_in_camera(pose, printed));
      view.pixels.emplace_back(pixel.x + random.gaussian(0.03), pixel.y + random.gaussian(0.03));
    }
  }
  return views;
}

Camera chosen_camera(const LensFit& fit) {
  return fit.models.at(choose_model({fit}).value_or(SIZE_MAX)).camera.value_or(centered({}, 1));
}

TEST(LensFit, FoldsAndPolesCountOnlyWithinThePicture) {
  EXPECT_FALSE(folds_in_picture(centered({"radtan", {-0.1}}, 200), {}));
  EXPECT_TRUE(folds_in_picture(centered({"radtan", {-0.2}}, 200), {}));
  EXPECT_FALSE(folds_in_picture(centered({"radtan", {-0.2}}, 200), 120));
  EXPECT_TRUE(folds_in_picture(centered({"radtan", {-2.001, 0, 0, 0, 0, -2}}, 200), {}));
}

// Its error in twelve views that were left out is by turns the first and the second.
ModelFit judged(double even_error, double odd_error, double frame_uncertainty = 1, bool folds = false) {
  std::vector<double> errors(12, even_error);
  for (std::size_t i = 1; i < errors.size(); i += 2) errors[i] = odd_error;
  return {.camera = centered({}, 200),
          .held_out_error = root_mean_square(errors),
          .held_out_view_errors = errors,
          .frame_uncertainty = frame_uncertainty,
          .folds = folds};
}

TEST(LensFit, TheBestModelIsPassedOverIfItFolds) {
  const auto fit_with = [](bool folds) {
    return LensFit{.models = {judged(0.3, 0.3), judged(0.1, 0.1, 1, folds), judged(0.299, 0.298)}};
  };
  EXPECT_EQ(choose_model({fit_with(false)}), 1U);
  EXPECT_EQ(choose_model({fit_with(true)}), 0U);
  EXPECT_EQ(choose_model({fit_with(false), fit_with(true)}), 0U);
}

TEST(LensFit, ASmallGainMustBeSteadyAndTheMoreSoTheLessSureTheRim) {
  const auto wins = [](const ModelFit& later) { return choose_model({{.models = {judged(1, 1), later}}}) == 1U; };
  EXPECT_FALSE(wins(judged(0.75, 1.1)));
  EXPECT_TRUE(wins(judged(0.9, 0.995)));
  EXPECT_FALSE(wins(judged(0.9, 0.995, 20)));
  EXPECT_TRUE(wins(judged(0.94, 0.95, 20)));
  EXPECT_TRUE(wins(judged(0.3, 1, 20)));
}

TEST(LensFit, FitsDisagreeByTheirShapeAndNotByWhichWayTheyFace) {
  const Camera plain = centered({"fisheye"}, 2000);
  // The corners are 0.0997 radians out, and move by the focal length times k1 times the cube of that.
  EXPECT_NEAR(disagreement_in_picture(plain, {centered({"fisheye", {1}}, 2000)}, {}), 1.98, 0.01);
  EXPECT_NEAR(disagreement_in_picture(plain, {centered({"fisheye", {1}}, 2000)}, 100), 0.25, 0.01);
  EXPECT_LT(disagreement_in_picture(plain, {plain.reframed({{}, {5, 3}}, fitted_frame)}, {}), 0.05);
}

TEST(LensFit, WithBareCornersEachLensGetsTheModelThatHoldsThere) {
  cv::RNG random(11);
  for (const auto& [lens, coefficients] : {std::pair{centered({"radtan", {-0.24, 0.03}}, 290), 4},
                                           {centered({"radtan", {0.2, -0.75, 0, 0, 0.8}}, 250), 5},
                                           {centered({"fisheye", {-0.02, 0.005}}, 130), 2}}) {
    Sightings views = noisy_views(lens, random);
    for (Sighting& view : views) {
      const auto is_inner = [&](std::size_t i) { return cv::norm(view.pixels[i] - cv::Point2f(160, 120)) < 160; };
      view = view.where(is_inner);
    }
    const Camera found = chosen_camera(fit_lens(views, {fitted_frame}));
    EXPECT_EQ(found.spec().model, lens.spec().model);
    EXPECT_EQ(found.spec().coefficients.size(), coefficients);
    EXPECT_LT(worst_misplacement(found, lens, whole_frame(fitted_frame)), 1) << describe(found.spec());
  }
}

TEST(LensFit, RandomLensesAreRecoveredDespiteStrayCorners) {
  cv::RNG random(7);
  for (int trial = 0; trial < 6; ++trial) {
    const double k1 = random.uniform(-0.3, 0.1);
    const Camera lens = trial % 2 == 0
                            ? centered({"radtan", {k1, k1 * k1, random.gaussian(0.001)}}, random.uniform(180.0, 500.0))
                            : centered({"fisheye", {k1 / 10, random.gaussian(0.002)}}, random.uniform(110.0, 200.0));
    Sightings views = noisy_views(lens, random);
    for (int i = 0; i < 3; ++i) views[5 * i].pixels[20].x += 3;

    const LensFit fit = fit_lens(views, {fitted_frame});
    const ModelFit& chosen = fit.models.at(choose_model({fit}).value_or(SIZE_MAX));
    EXPECT_EQ(fit.dropped_corners, 3U) << describe(lens.spec());
    EXPECT_LT(chosen.held_out_error, 0.05) << describe(lens.spec());
    EXPECT_EQ(fit.shape.terms, cv::Vec4d());
    EXPECT_FALSE(fit.changes_midway);
    const Camera found = chosen_camera(fit);
    EXPECT_NEAR(found.focal_length().x / lens.focal_length().x, 1, 0.005) << describe(lens.spec());
    EXPECT_FALSE(folds_in_picture(found, {}));
  }
}

TEST(LensFit, APrintMayBeBowedAndStretched) {
  cv::RNG random(8);
  const Camera lens = centered({"radtan", {-0.25, 0.08}}, 220);
  for (const auto& [bow, stretch] : {std::pair{0.06, 0.0}, {0.0, 0.005}, {-0.2, 0.003}, {0.5, 0.0}}) {
    const LensFit fit = fit_lens(noisy_views(lens, random, bow, stretch), {fitted_frame});
    EXPECT_NEAR(fit.shape.terms[3], stretch, 0.0005) << bow;
    EXPECT_NEAR(fit.shape.terms[0] * fit.shape.radius, -0.46 * bow, 0.01);
    EXPECT_NEAR(chosen_camera(fit).focal_length().x, 220, 0.7) << bow;
  }
}

TEST(LensFit, AFisheyeMayHaveOblongPixels) {
  cv::RNG random(9);
  for (const double width : {0.5, 0.7, 1.33}) {
    const Camera lens({"fisheye", {-0.02, 0.005}}, camera_matrix(170 * width, 170, 159.5, 119.5), fitted_frame);
    const Camera found = chosen_camera(fit_lens(noisy_views(lens, random), {fitted_frame}));
    EXPECT_EQ(found.spec().model, "fisheye") << width;
    EXPECT_NEAR(found.focal_length().x, 170 * width, 0.5);
  }
}

TEST(LensFit, AFarStrayCornerCostsOnlyItself) {
  cv::RNG random(10);
  Sightings views = noisy_views(centered({"fisheye"}, 130), random);
  for (int i = 0; i < 10; ++i) views[2 * i].pixels[0].y += 12;
  const LensFit fit = fit_lens(views, {fitted_frame});
  EXPECT_THAT(fit.dropped_views, testing::IsEmpty());
  EXPECT_EQ(fit.dropped_corners, 10U);
}

}  // namespace
}  // namespace undistort::test
