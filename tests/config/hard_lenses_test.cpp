// Lenses on which other tools fail, with values worked out independently in float64.

#include "tests/config/fixtures.h"
#include "tests/support/mappings.h"
#include "warp/map/positions.h"
#include "warp/view/camera_mapping.h"
#include "warp/view/coverage.h"

namespace undistort::test {
namespace {

GeometrySettings hard_lens(const std::string& name, Framing framing = Framing::same) {
  return {.calibration = "tests/config/cases/" + name, .view = {.framing = framing}};
}

Eye hard_eye(const std::string& name, Framing framing = Framing::same) { return Rig(hard_lens(name, framing)).eye({}); }
Vec2 to_output(const Eye& eye, Vec2 source) { return reversed(eye).source_from_output(source); }
double crop_focal_length(const std::string& name) { return hard_eye(name, Framing::crop).view.camera.focal_length().x; }

TEST(HardLenses, BarrelFold) {
  Eye eye = hard_eye("barrel_fold.yaml");
  EXPECT_NEAR(std::tan(domain_angle(eye.source.lens())), 1.458714, 1e-6);
  EXPECT_FALSE(is_finite(to_output(eye, {0, 0})));
  eye.view.camera = eye.view.camera.with_sensor(camera_matrix(350, 350, 639.5, 359.5), {1280, 720});
  EXPECT_FALSE(is_finite(eye.source_from_output({0, 360})));
  EXPECT_NEAR(crop_focal_length("barrel_fold.yaml"), 640.322, 1e-3);
}

TEST(HardLenses, SampleStereo) {
  EXPECT_NEAR(std::tan(domain_angle(hard_eye("sample_stereo_m1.yaml").source.lens())), 0.730410, 1e-6);
  EXPECT_NEAR(crop_focal_length("sample_stereo_m1.yaml"), 565.493, 1e-3);
}

TEST(HardLenses, SampleLeft) {
  const Rig rig(hard_lens("sample_left.yaml"));
  EXPECT_THAT(to_output(rig.eye({}), {0, 0}), is_near({-46.4553, -32.9075}, 1e-4));
  EXPECT_NEAR(crop_focal_length("sample_left.yaml"), 504.562, 1e-3);
  const Camera larger = rig.eye(Size{960, 720}).source;
  EXPECT_THAT(larger.focal_length(), is_near({803.8736, 803.8736}, 1e-4));
  EXPECT_THAT(larger.principal_point(), is_near({513.6747, 353.6062}, 1e-4));
  EXPECT_THAT(refusal([&] {
                rig.eye(Size{1280, 720});
              }),
              AllOf(HasSubstr("sample_left.yaml"), HasSubstr("--aspect-change")));
}

TEST(HardLenses, FisheyeOver180) {
  const Eye eye = hard_eye("fisheye_over180.yaml");
  EXPECT_THAT(to_output(eye, {100, 796}), is_near({-2947.7451, 796.178}, 1e-4));
  EXPECT_FALSE(is_finite(to_output(eye, {20, 796})));
  EXPECT_NEAR(hard_eye("fisheye_over180.yaml", Framing::full).view.camera.focal_length().x, 481.221, 1e-3);
  GeometrySettings settings = hard_lens("fisheye_over180.yaml", Framing::automatic);
  settings.view.fov = 120;
  EXPECT_NEAR(Rig(settings).eye({}).view.camera.focal_length().x, 481.221, 1e-3);
}

TEST(HardLenses, FisheyeFold) {
  EXPECT_NEAR(degrees(domain_angle(hard_eye("fisheye_fold.yaml").source.lens())), 41.977, 1e-3);
  EXPECT_NEAR(crop_focal_length("fisheye_fold.yaml"), 995.958, 1e-3);
}

TEST(HardLenses, RationalPole) {
  const Rig rig(hard_lens("rational_pole.yaml"));
  const Eye eye = rig.eye({});
  EXPECT_THAT(to_output(eye, {2600, 400}), is_near({2674.0463, 324.5919}, 1e-4));
  EXPECT_EQ(coverage(eye, 100).valid, 1);
  EXPECT_THAT(rig.notes(), ElementsAre(HasSubstr("bridges")));
  // Across the pole at r = 0.808801, the curve rises at an even pace.
  const auto x_at = [&](double r) { return eye.source.lens().project({r, 0, 1}).x; };
  const double pace = (x_at(0.85) - x_at(0.77)) / 0.08;
  for (int step = 0; step < 8000; ++step) {
    const double r = 0.77 + step * 1e-5;
    ASSERT_NEAR((x_at(r + 1e-5) - x_at(r)) / 1e-5, pace, 0.15 * pace) << r;
  }
}

TEST(HardLenses, ZeroDistortionIsTheExactIdentity) {
  const auto mapping =
      Corrector(hard_lens("zero_distortion.yaml", Framing::automatic)).fit({{1920, 1080}}).mappings.at(0);
  EXPECT_EQ(mapping->output_size(), (Size{1920, 1080}));
  for (const Vec2 pixel : border_pixels({1920, 1080}, 1)) ASSERT_EQ(position_of(*mapping, pixel), pixel);
}

TEST(HardLenses, FisheyeModelKey) {
  EXPECT_THAT(hard_eye("fisheye_model_key.yaml").source_from_output({100, 100}), is_near({409.9708, 299.4471}, 1e-4));
}

TEST(HardLenses, SizeMislabelled) {
  GeometrySettings settings = hard_lens("size_mislabelled.yaml", Framing::automatic);
  EXPECT_THAT(refusal([&] { Rig{settings}; }), AllOf(HasSubstr("12 %"), HasSubstr("--calibration-size")));
  settings.calibration_size = {516, 384};
  EXPECT_EQ(Rig(settings).eye({}).view.camera.focal_length().x, 298.52789);
}

TEST(HardLenses, RosProjectionDiffers) {
  EXPECT_THAT(hard_eye("ros_p_differs.yaml", Framing::automatic).source_from_output({0, 0}),
              is_near({32.5583, 32.2783}, 1e-4));
}

TEST(HardLenses, KalibrOmni) {
  const Eye eye = hard_eye("kalibr_omni.yaml");
  EXPECT_THAT(eye.source.project({1, 0, 1}), is_near({1838.0200, 1042.3752}, 1e-4));
  EXPECT_NEAR(eye.view.camera.focal_length().x, 788.956, 1e-3);
}

TEST(HardLenses, PincushionDiverges) {
  GeometrySettings settings = hard_lens("pincushion_diverges.yml");
  EXPECT_THAT(refusal([&] { Rig{settings}; }), HasSubstr("--model"));
  settings.model = ModelChoice::radtan;
  EXPECT_THAT(to_output(Rig(settings).eye({}), {304, 3}), is_near({149.6164, 3}, 1e-4));
}

TEST(HardLenses, MapsFollowTheLensAcrossFoldsAndRings) {
  ThreadPool pool(2);
  for (const char* name : {"sample_left.yaml", "fisheye_fold.yaml", "barrel_fold.yaml", "rational_pole.yaml"}) {
    for (const Framing framing : {Framing::crop, Framing::full}) {
      GeometrySettings settings = hard_lens(name, framing);
      settings.view.size = {960, 600};
      const Corrector corrector(settings);
      const Size source = corrector.natural_size().value();
      const Correction correction = corrector.fit({source});
      const std::vector<float> positions = frame_positions(correction.mappings, pool);
      double largest = 0;
      int wrongly_filled = 0;
      int ghosts = 0;
      for (std::size_t i = 0; i < positions.size(); i += 2) {
        const std::div_t pixel = std::div(static_cast<int>(i / 2), 960);
        const Vec2 exact = position_of(*correction.mappings[0], {1.0 * pixel.rem, 1.0 * pixel.quot});
        if (positions[i] < 0) {
          wrongly_filled += framing == Framing::crop || is_inside(exact, source);
        } else {
          ghosts += !is_finite(exact);
          largest = std::max(largest, norm(Vec2{positions[i], positions[i + 1]} - exact));
        }
      }
      EXPECT_LE(largest, 0.01) << name;
      EXPECT_EQ(wrongly_filled, 0) << name;
      EXPECT_EQ(ghosts, 0) << name;
    }
  }
}

}  // namespace
}  // namespace undistort::test
