#include "warp/lens/lens.h"

#include <rapidcheck.h>

#include <iostream>

#include "tests/support/cameras.h"

namespace undistort::test {
namespace {

using testing::HasSubstr;

double arbitrary_between(double low, double high) {
  constexpr int steps = 1 << 30;
  return std::lerp(low, high,
                   *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, steps)) / static_cast<double>(steps));
}

// The sample lens, with its free coefficients up to three times as strong and of either sign, so that many fold.
LensSpec arbitrary_lens_like(LensSpec spec) {
  std::vector<double>& c = spec.coefficients;
  const std::size_t fixed = spec.model == "splined" ? 4 : spec.model == "scaramuzza" ? 1 : 0;
  for (std::size_t i = fixed; i < c.size(); ++i) c[i] *= arbitrary_between(-3, 3);
  if (spec.model == "unified") c[0] = arbitrary_between(0, 3);
  if (spec.model == "extended_unified") c = {arbitrary_between(0, 1), arbitrary_between(0.2, 3)};
  if (spec.model == "double_sphere") c = {arbitrary_between(-0.9, 1.5), arbitrary_between(0, 1)};
  return spec;
}

Vec3 lens_test_ray(double azimuth, double angle) {
  return {std::sin(angle) * std::cos(azimuth), std::sin(angle) * std::sin(azimuth), std::cos(angle)};
}

class EveryLens : public testing::TestWithParam<LensSpec> {
 protected:
  template <class Property>
  void expect_always(const Property& property) {
    const auto result = rc::detail::checkTestable(
        [&] { property(*make_lens(arbitrary_lens_like(GetParam()))); }, rc::detail::TestMetadata{},
        rc::detail::TestParams{.seed = 4, .maxSuccess = 40, .disableShrinking = true});
    if (result.template is<rc::detail::SuccessResult>()) return;
    rc::detail::printResultMessage(result, std::cerr);
    ADD_FAILURE();
  }
};

TEST_P(EveryLens, UnprojectsToAMillionthOfAPixelOrSaysThatItCannot) {
  expect_always([](const Lens& lens) {
    constexpr double focal_length = 10000;
    for (int i = 0; i < 200; ++i) {
      const Vec2 point{arbitrary_between(-2, 2), arbitrary_between(-2, 2)};
      const Vec3 ray = lens.unproject(point);
      if (is_finite(ray)) RC_ASSERT(norm(lens.project(ray) - point) * focal_length < 1e-6);
    }
  });
}

TEST_P(EveryLens, ShowsEachRayOnceAndFindsItAgain) {
  expect_always([](const Lens& lens) {
    for (int i = 0; i < 200; ++i) {
      const double azimuth = arbitrary_between(0, radians(360));
      const double angle = arbitrary_between(0, radians(170));
      const Vec3 ray = lens_test_ray(azimuth, angle) * arbitrary_between(0.1, 10);
      const Vec2 point = lens.project(ray);
      // Right at a fold, distinct rays share a point to within rounding.
      if (!(norm(point) < 1.5) || !is_finite(lens.project(lens_test_ray(azimuth, angle + 0.01)))) continue;
      RC_ASSERT(angle_between(lens.unproject(point), ray) < 1e-8);
    }
  });
}

TEST_P(EveryLens, NeverMirrorsThePicture) {
  expect_always([](const Lens& lens) {
    for (int i = 0; i < 200; ++i) {
      const double azimuth = arbitrary_between(0, radians(360));
      const double angle = arbitrary_between(0.01, radians(170));
      if (!is_finite(lens.project(lens_test_ray(azimuth, angle + 0.01)))) continue;
      const Vec2 point = lens.project(lens_test_ray(azimuth, angle));
      const Vec2 outwards = lens.project(lens_test_ray(azimuth, angle + 1e-7)) - point;
      const Vec2 around = lens.project(lens_test_ray(azimuth + 1e-7, angle)) - point;
      RC_ASSERT(!(determinant(Mat2{outwards, around}) < 0));
    }
  });
}

TEST_P(EveryLens, StatesItsSlopeAtTheAxis) {
  const auto lens = make_lens(GetParam());
  const Vec2 center = lens->project({0, 0, 1});
  const Vec2 slope{(lens->project({1e-6, 0, 1}) - center).x * 1e6, (lens->project({0, 1e-6, 1}) - center).y * 1e6};
  // A tilted sensor changes the slope in the second order, which OpenCV's focal length leaves out too.
  EXPECT_THAT(lens->central_gain(), is_near(slope, GetParam().model == "radtan" ? 3e-4 : 1e-6));
}

TEST_P(EveryLens, HasNoAnswerForNoInput) {
  const auto lens = make_lens(GetParam());
  EXPECT_FALSE(is_finite(lens->project(no_ray)));
  EXPECT_FALSE(is_finite(lens->unproject(no_point)));
}

INSTANTIATE_TEST_SUITE_P(Models, EveryLens, testing::ValuesIn(lens_of_each_model()),
                         [](const auto& each) { return each.param.model; });

// Values from mrcal 2.2's project(). The last ray lies outside the knots.
TEST(Lens, SplineAgreesWithMrcal) {
  const auto quadratic = make_lens({"splined", wavy_spline(2)});
  EXPECT_THAT(quadratic->project({0.6, -0.35, 1}), is_near({0.5375033533, -0.3149555921}, 1e-9));
  EXPECT_THAT(quadratic->project({-0.1, 0.2, 1}), is_near({-0.0983197290, 0.2008508688}, 1e-9));
  EXPECT_THAT(quadratic->project({-1.5, 1.1, 0.8}), is_near({-1.0645654708, 0.7781747959}, 1e-9));
  const auto cubic = make_lens({"splined", wavy_spline(3)});
  EXPECT_THAT(cubic->project({0.6, -0.35, 1}), is_near({0.5386200082, -0.3152180911}, 1e-9));
  EXPECT_THAT(cubic->project({-0.1, 0.2, 1}), is_near({-0.0981921973, 0.1995888494}, 1e-9));
  EXPECT_THAT(cubic->project({-1.5, 1.1, 0.8}), is_near({-1.0641490002, 0.7784302816}, 1e-9));
}

TEST(Lens, DoubleSphereFollowsThePapersFormula) {
  const double xi = -0.2, alpha = 0.58;
  const Vec3 ray{0.9, -0.4, -0.1};
  const double shifted = xi * norm(ray) + ray.z;
  const double depth = alpha * std::hypot(ray.x, ray.y, shifted) + (1 - alpha) * shifted;
  EXPECT_THAT(make_lens({"double_sphere", {xi, alpha}})->project(ray), is_near({ray.x / depth, ray.y / depth}, 1e-14));
}

TEST(Lens, FisheyeSeesBehindItself) {
  const double theta = radians(110);
  EXPECT_THAT(make_lens({"fisheye", {-0.01}})->project(lens_test_ray(0, theta)),
              is_near({theta * (1 - 0.01 * theta * theta), 0}, 1e-14));
}

TEST(Lens, EndsWhereItsCalibrationSays) {
  const auto lens = make_lens({"fisheye", {}, 0.5});
  EXPECT_TRUE(is_finite(lens->project(lens_test_ray(1, 0.49))));
  EXPECT_FALSE(is_finite(lens->project(lens_test_ray(1, 0.51))));
  EXPECT_FALSE(is_finite(lens->unproject({0.51, 0})));
}

TEST(Lens, APoleThatNothingCancelsEndsTheDomain) {
  const auto lens = make_lens({"radtan", {0, 0, 0, 0, 0, -1}});
  EXPECT_TRUE(lens->bridged_rings().empty());
  EXPECT_TRUE(is_finite(lens->project({0.99, 0, 1})));
  EXPECT_FALSE(is_finite(lens->project({1.01, 0, 1})));
}

TEST(Lens, RefusesImpossibleCoefficients) {
  EXPECT_THAT(refusal([] { make_lens({"double_sphere", {0, 1.5}}); }), HasSubstr("alpha"));
  EXPECT_THAT(refusal([] { make_lens({"extended_unified", {0.5, -1}}); }), HasSubstr("beta"));
  EXPECT_THAT(refusal([] { make_lens({"unified", {-1}}); }), HasSubstr("xi"));
  EXPECT_THAT(refusal([] { make_lens({"fov", {4}}); }), HasSubstr("pi"));
  EXPECT_THAT(refusal([] { make_lens({"fisheye", {1, 2, 3, 4, 5}}); }), HasSubstr("4 coefficients, not 5"));
  EXPECT_THAT(refusal([] { make_lens({"splined", {3, 7, 6, 120, 0, 0}}); }), HasSubstr("each knot"));
}

}  // namespace
}  // namespace undistort::test
