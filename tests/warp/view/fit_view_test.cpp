#include "warp/view/fit_view.h"

#include "tests/support/cameras.h"
#include "warp/view/coverage.h"
#include "warp/view/rectify.h"

namespace undistort::test {
namespace {

using testing::HasSubstr;

Eye fitted_eye(const Camera& camera, const ViewOptions& options = {}) {
  return fit_view(std::vector<Stance>{{camera}}, options)[0];
}

bool has_fill_on_border(const Eye& eye, double zoom = 1) {
  const Vec2 center = eye.view.camera.principal_point();
  const std::vector<Vec2> border = border_pixels(eye.view.camera.size(), 1);
  return std::any_of(border.begin(), border.end(), [&](Vec2 pixel) {
    return !is_inside(eye.source_from_output(center + (pixel - center) * zoom), eye.source.size(), -1e-6);
  });
}

class EveryView : public testing::TestWithParam<LensSpec> {};

TEST_P(EveryView, CropIsTheWidestWithoutFillInEveryProjection) {
  const Camera camera = vga_camera(GetParam());
  for (std::size_t p = 0; p < projection_names.size(); ++p) {
    SCOPED_TRACE(projection_names[p]);
    const Eye eye = fitted_eye(camera, {.projection = static_cast<Projection>(p)});
    const Vec2 focal = eye.view.camera.focal_length();
    EXPECT_EQ(coverage(eye, 30).fill, 0);
    EXPECT_FALSE(has_fill_on_border(eye));
    const bool is_capped = p == 0 && std::abs(focal.x - 319.5 / std::sqrt(3)) < 1e-6;
    EXPECT_TRUE(is_capped || has_fill_on_border(eye, 1.0001));
    EXPECT_THAT(eye.view.camera.principal_point(), is_near(camera.principal_point(), 1e-9));
    EXPECT_NEAR(focal.x / focal.y, camera.focal_length().x / camera.focal_length().y, 1e-12);
  }
}

TEST_P(EveryView, FullKeepsAllTheValidPicture) {
  const Eye eye = fitted_eye(vga_camera(GetParam()), {.framing = Framing::full, .projection = Projection::equidistant});
  const Coverage shares = coverage(eye, 60);
  EXPECT_EQ(shares.kept, shares.valid);
  double nearest_to_edge = 1e9;
  for (const Vec3 ray : picture_outline(eye.source)) {
    const Vec2 p = eye.view.camera.project(ray);
    nearest_to_edge = std::min({nearest_to_edge, p.x, p.y, 639 - p.x, 479 - p.y});
  }
  EXPECT_NEAR(nearest_to_edge, 0.005, 0.005);
}

TEST_P(EveryView, SameKeepsTheScaleAtTheCentre) {
  const Eye eye = fitted_eye(vga_camera(GetParam()), {.framing = Framing::same});
  const Vec2 center = eye.view.camera.principal_point();
  EXPECT_THAT(eye.source_from_output(center + Vec2{0.1, 0}).x, testing::DoubleNear(center.x + 0.1, 1e-4));
}

TEST_P(EveryView, RectifiedPointsShareARow) {
  const Camera left = vga_camera(GetParam());
  const Camera right({"fisheye", {0.02, -0.004}}, camera_matrix(380, 377, 311, 247), {640, 480});
  const Pose right_from_left{rotation_about({0.03, -0.06, 0.02}), {-0.12, 0.007, -0.004}};
  const std::vector<Eye> eyes = fit_view(rectify(left, right, right_from_left), {});
  const auto output_of = [](const Eye& eye, Vec3 point) {
    return eye.view.camera.project(inverse(eye.view.source_from_view) *
                                   eye.source.unproject(eye.source.project(point)));
  };
  for (int i = 0; i < 100; ++i) {
    const Vec3 point = Vec3{0.5 * std::sin(i), 0.4 * std::cos(1.3 * i), 1} * (0.8 + 0.1 * i);
    const Vec2 in_left = output_of(eyes[0], point);
    const Vec2 in_right = output_of(eyes[1], right_from_left.rotation * point + right_from_left.translation);
    ASSERT_NEAR(in_left.y, in_right.y, 1e-6);
    // The baseline that is written out turns the disparity back into the depth.
    const double depth = (inverse(eyes[0].view.source_from_view) * point).z;
    ASSERT_NEAR(in_right.x - in_left.x, eyes[1].view.camera.focal_length().x * eyes[1].view.translation.x / depth,
                1e-6);
  }
  EXPECT_FALSE(has_fill_on_border(eyes[0]) || has_fill_on_border(eyes[1]));
}

INSTANTIATE_TEST_SUITE_P(Models, EveryView, testing::ValuesIn(lens_of_each_model()),
                         [](const auto& each) { return each.param.model; });

TEST(FitView, FovSpansTheOuterPixelCentres) {
  for (std::size_t p = 0; p < projection_names.size(); ++p) {
    const Camera view = fitted_eye(vga_camera({"fisheye"}),
                                   {.projection = static_cast<Projection>(p), .fov = 100, .size = Size{301, 201}})
                            .view.camera;
    EXPECT_NEAR(degrees(angle_between(view.unproject({0, 100}), view.unproject({300, 100}))), 100, 1e-9);
  }
  EXPECT_THAT(refusal([] { fitted_eye(vga_camera({}), {.fov = 180}); }), HasSubstr("--fov"));
  EXPECT_THAT(refusal([] { fitted_eye(vga_camera({}), {.fov = no_value}); }), HasSubstr("--fov"));
}

TEST(FitView, AWholePanoramaKeepsItsOuterColumns) {
  const Camera view =
      fitted_eye(vga_camera({"fisheye"}), {.projection = Projection::equirectangular, .fov = 360}).view.camera;
  EXPECT_TRUE(is_finite(view.unproject({0, 240})) && is_finite(view.unproject({639, 240})));
}

TEST(FitView, AnotherSizeIsNotStretched) {
  for (const Framing framing : {Framing::crop, Framing::full, Framing::same}) {
    const Camera view = fitted_eye(vga_camera({"fisheye"}), {.framing = framing, .size = Size{200, 500}}).view.camera;
    EXPECT_EQ(view.size(), (Size{200, 500}));
    EXPECT_NEAR(view.focal_length().x / view.focal_length().y, 400.0 / 410, 1e-12);
  }
}

TEST(FitView, RotationLooksRightUpAndClockwise) {
  const auto seen_at = [](Direction direction, Vec2 pixel) {
    return fitted_eye(vga_camera({}), {.framing = Framing::same, .direction = direction}).source_from_output(pixel);
  };
  EXPECT_THAT(seen_at({.yaw = 45}, {325, 236}), is_near({725, 236}, 1e-9));
  EXPECT_THAT(seen_at({.pitch = 45}, {325, 236}), is_near({325, 236 - 410}, 1e-9));
  EXPECT_THAT(seen_at({.roll = 90}, {725, 236}), is_near({325, 236 + 410}, 1e-9));
  EXPECT_THAT(refusal([] { fitted_eye(vga_camera({}), {.direction = {.yaw = 80}}); }), HasSubstr("--view full"));
}

TEST(Rectify, CamerasAboveEachOtherShareAColumn) {
  const auto pair = rectify(vga_camera({}), vga_camera({}), {{}, {0, -0.1, 0}});
  EXPECT_EQ(pair[1].source_from_view, Mat3{});
  EXPECT_EQ(pair[1].translation, (Vec3{0, -0.1, 0}));
}

TEST(Rectify, RefusesPairsThatCannotBeRectified) {
  EXPECT_THAT(refusal([] { rectify(vga_camera({}), vga_camera({}), {}); }), HasSubstr("same place"));
  EXPECT_THAT(refusal([] { rectify(vga_camera({}), vga_camera({}), {{}, {0, 0, 1}}); }), HasSubstr("baseline"));
}

}  // namespace
}  // namespace undistort::test
