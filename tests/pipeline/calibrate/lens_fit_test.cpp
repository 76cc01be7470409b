#include "pipeline/calibrate/fit/lens_fit.h"

#include <gmock/gmock.h>

#include "pipeline/calibrate/fit/board_pose.h"
#include "tests/support/board_studio.h"

namespace undistort::test {
namespace {

constexpr Size fitted_frame{320, 240};

Camera centered(LensSpec spec, double focal) {
  return {std::move(spec), camera_matrix(focal, focal, 159.5, 119.5), fitted_frame};
}

Sightings noisy_views(const Camera& lens, cv::RNG& random) {
  Sightings views;
  for (const Pose& pose : BoardStudio(lens, {9, 6}, board_ink({9, 6}), 1).tour(20, 0)) {
    Sighting& view = views.emplace_back();
    for (int i = 0; i < 54; ++i) {
      const auto [row, column] = std::div(i, 9);
      view.on_board.emplace_back(column, row, 0);
      const Vec2 pixel = lens.project(corner_in_camera(pose, view.on_board.back() - cv::Point3f(4, 2.5, 0)));
      view.pixels.emplace_back(pixel.x + random.gaussian(0.03), pixel.y + random.gaussian(0.03));
    }
  }
  return views;
}

TEST(LensFit, FoldsAndPolesCountOnlyWithinThePicture) {
  EXPECT_FALSE(folds_in_picture(centered({"radtan", {-0.1}}, 200), {}));
  EXPECT_TRUE(folds_in_picture(centered({"radtan", {-0.2}}, 200), {}));
  EXPECT_FALSE(folds_in_picture(centered({"radtan", {-0.2}}, 200), 120));
  EXPECT_TRUE(folds_in_picture(centered({"radtan", {-2.001, 0, 0, 0, 0, -2}}, 200), {}));
}

TEST(LensFit, TheBestModelIsPassedOverIfItFolds) {
  const auto fit_with = [](bool folds) {
    const Camera any = centered({}, 200);
    return LensFit{.models = {{{}, any, 0.3, 0.3}, {{}, any, 0.1, 0.1, 0, folds}, {{}, any, 0.05, 0.299}}};
  };
  EXPECT_EQ(choose_model({fit_with(false)}), 1U);
  // The last has the least fitted error, but is hardly better on views that were left out.
  EXPECT_EQ(choose_model({fit_with(true)}), 0U);
  EXPECT_EQ(choose_model({fit_with(false), fit_with(true)}), 0U);
}

TEST(LensFit, RandomLensesAreRecoveredDespiteStrayCorners) {
  cv::RNG random(7);
  for (int trial = 0; trial < 10; ++trial) {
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
    const Camera found = chosen.camera.value_or(centered({}, 1));
    EXPECT_NEAR(found.focal_length().x / lens.focal_length().x, 1, 0.005) << describe(lens.spec());
    EXPECT_FALSE(folds_in_picture(found, {}));
  }
}

}  // namespace
}  // namespace undistort::test
