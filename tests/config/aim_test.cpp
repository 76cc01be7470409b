// Which way views face: pairs, the direction in a camera file, and default views that would show too little.

#include <spdlog/fmt/fmt.h>

#include "tests/config/fixtures.h"
#include "tests/support/mappings.h"
#include "warp/view/camera_mapping.h"
#include "warp/view/coverage.h"

namespace undistort::test {
namespace {

std::string matrix_numbers(const Mat3& m) {
  return fmt::format("[{}, {}, {}, {}, {}, {}, {}, {}, {}]", m.x.x, m.x.y, m.x.z, m.y.x, m.y.y, m.y.z, m.z.x, m.z.y,
                     m.z.z);
}

// One side of a ROS pair, whose rectified frame has the rig's first camera at `translation`.
std::string rectified_ros(Vec3 rectification, Vec2 translation) {
  return plain_ros +
         fmt::format("rectification_matrix: {}\nprojection_matrix: [380, 0, 318, {}, 0, 380, 242, {}, 0, 0, 1, 0]\n",
                     matrix_numbers(rotation_about(rectification)), 380 * translation.x, 380 * translation.y);
}

// A camera as EuRoC describes it, standing at this place in the body's frame.
std::string euroc_sensor(Vec3 turn, Vec3 place) {
  const Mat3 r = rotation_about(turn);
  return fmt::format(
      "sensor_type: camera\nT_BS:\n  cols: 4\n  rows: 4\n  data: [{}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, 0, "
      "0, 0, 1]\n"
      "resolution: [640, 480]\ncamera_model: pinhole\nintrinsics: [400, 410, 325, 236]\n"
      "distortion_model: radial-tangential\ndistortion_coefficients: [-0.2, 0.05, 0.002, -0.001]\n",
      r.x.x, r.x.y, r.x.z, place.x, r.y.x, r.y.y, r.y.z, place.y, r.z.x, r.z.y, r.z.z, place.z);
}

using PairTexts = std::array<std::string, 2>;
const PairTexts ros_pair{rectified_ros({0.01, 0.02, 0.005}, {}), rectified_ros({-0.02, 0.01, 0.012}, {-0.1, 0})};
const PairTexts ros_pair_again{rectified_ros({0.012, 0.03, 0.001}, {}), rectified_ros({-0.01, 0.0, 0.02}, {-0.1, 0})};
const PairTexts euroc_pair{euroc_sensor({}, {}), euroc_sensor({0.02, -0.03, 0.01}, {0.11, 0.002, -0.001})};
const PairTexts euroc_pair_again{euroc_sensor({}, {}), euroc_sensor({0.03, -0.01, 0.02}, {0.11, -0.001, 0.002})};

class Aims : public testing::Test {
 protected:
  GeometrySettings one(const std::string& text, GeometrySettings settings = {}) {
    settings.calibration = folder.write("left.yaml", text);
    return settings;
  }
  GeometrySettings both(const PairTexts& texts, GeometrySettings settings = {}) {
    settings.second_calibration = folder.write("right.yaml", texts[1]);
    if (settings.stereo == Stereo::off) settings.stereo = Stereo::side_by_side;
    return one(texts[0], settings);
  }
  static Correction fitted(const GeometrySettings& settings) {
    const Corrector corrector(settings);
    return corrector.fit({corrector.natural_size().value()});
  }
  GeometrySettings viewing(const CameraFile& file, Direction direction = {}) {
    return {.view = {.direction = direction}, .view_file = folder.write("out.camera.yaml", file.text)};
  }
  static void expect_same(const MappingPtr& got, const MappingPtr& wanted) {
    ASSERT_EQ(got->output_size(), wanted->output_size());
    for (const Vec2 pixel : {Vec2{200, 150}, {420, 190}}) {
      EXPECT_THAT(position_of(*got, pixel), is_near(position_of(*wanted, pixel), 1e-8));
    }
  }

  TempDir folder;
};

TEST_F(Aims, APairsBaselineCountsFromItsLeftCamera) {
  const PairTexts of_larger_rig{rectified_ros({}, {0.06, 0}), rectified_ros({}, {-0.47, 0})};
  for (const Framing framing : {Framing::automatic, Framing::crop}) {
    for (const Stereo side : {Stereo::left, Stereo::right}) {
      const Rig rig(both(of_larger_rig, {.view = {.framing = framing}, .stereo = side}));
      EXPECT_NEAR(rig.baseline(), 0.53, 1e-12);
      EXPECT_NEAR(rig.eye({}).view.translation.x, side == Stereo::left ? 0 : -0.53, 1e-12);
    }
  }
}

TEST_F(Aims, KittisColourCamerasHaveTheirTrueBaseline) {
  SKIP_WITHOUT_SHARED("calibrations");
  GeometrySettings settings{.calibration = shared_path("calibrations/kitti/calib_cam_to_cam.txt"), .camera = "02,03"};
  for (const Stereo side : {Stereo::left, Stereo::right}) {
    settings.stereo = side;
    EXPECT_NEAR(Rig(settings).baseline(), 0.5327, 5e-5);
  }
  settings.camera = "03,02";
  EXPECT_THAT(refusal([&] { Rig{settings}; }), HasSubstr("--camera 02,03"));
}

TEST_F(Aims, ASwappedPairIsRefusedHoweverItIsDescribed) {
  for (const PairTexts& pair : {ros_pair, euroc_pair}) {
    for (const Framing framing : {Framing::automatic, Framing::crop}) {
      for (const char* names : {"", "0,1"}) {
        const auto settings = both({pair[1], pair[0]}, {.camera = names, .view = {.framing = framing}});
        EXPECT_THAT(refusal([&] { Rig{settings}; }), HasSubstr("give the left one first"));
      }
    }
    EXPECT_THAT(refusal([&] { Rig{both(pair, {.view = {.direction = {.yaw = 5}}})}; }), HasSubstr("no yaw"));
  }
}

TEST_F(Aims, AVerticalPairMayComeInEitherOrderAndTurnsOnlyAboutItsBaseline) {
  for (const double below : {0.1, -0.1}) {
    for (const PairTexts& pair : {PairTexts{euroc_sensor({}, {}), euroc_sensor({}, {-0.004, below, 0})},
                                  {rectified_ros({}, {}), rectified_ros({}, {0, -below})}}) {
      const Rig rig(both(pair, {.view = {.direction = {.yaw = 3}}, .stereo = Stereo::right}));
      EXPECT_NEAR(rig.eye({}).view.translation.y, -below, 1e-4);
      EXPECT_THAT(refusal([&] { Rig{both(pair, {.view = {.direction = {.pitch = 3}}})}; }), HasSubstr("no pitch"));
    }
  }
}

TEST_F(Aims, ACameraFileRepeatsItsOutputWithOrWithoutTheSameRotate) {
  for (const std::string& text : {plain_ros, ros_pair[0], ros_pair[1]}) {
    for (const Projection projection : {Projection::pinhole, Projection::cylindrical, Projection::equidistant}) {
      for (const Direction direction : {Direction{}, {9, -4, 20}}) {
        const Correction first = fitted(one(text, {.view = {.projection = projection, .direction = direction}}));
        for (const Direction again : {Direction{}, direction}) {
          const Correction second = fitted(one(text, viewing(first.camera_files[0], again)));
          expect_same(second.mappings[0], first.mappings[0]);
          EXPECT_EQ(second.camera_files[0].text, first.camera_files[0].text);
        }
      }
    }
  }
}

TEST_F(Aims, AnotherRotateReplacesTheFilesDirection) {
  const auto turned_by = [&](double yaw) { return fitted(one(plain_ros, {.view = {.fov = 40, .direction = {yaw}}})); };
  expect_same(fitted(one(plain_ros, viewing(turned_by(15).camera_files[0], {-5}))).mappings[0],
              turned_by(-5).mappings[0]);
}

TEST_F(Aims, AFileThatIsItsOwnViewIsNotTurnedAgain) {
  const Correction first = fitted(one(plain_ros, {.view = {.projection = Projection::equidistant, .direction = {9}}}));
  const Correction second = fitted(one(first.camera_files[0].text, {.view_file = folder / "left.yaml"}));
  EXPECT_THAT(position_of(*second.mappings[0], {200, 150}), is_near({200, 150}, 1e-9));
}

TEST_F(Aims, EitherFileOfAPairRepeatsBothViews) {
  for (const PairTexts& pair : {ros_pair, euroc_pair}) {
    for (const Framing framing : {Framing::automatic, Framing::full}) {
      for (const Direction direction : {Direction{}, {.pitch = 7}}) {
        const Correction first = fitted(both(pair, {.view = {.framing = framing, .direction = direction}}));
        for (const std::size_t eye : {0, 1}) {
          for (const Direction again : {Direction{}, direction}) {
            const Correction second = fitted(both(pair, viewing(first.camera_files[eye], again)));
            expect_same(second.mappings[0], first.mappings[0]);
            expect_same(second.mappings[1], first.mappings[1]);
          }
          expect_same(fitted(one(pair[eye], viewing(first.camera_files[eye]))).mappings[0], first.mappings[eye]);
        }
      }
    }
  }
}

TEST_F(Aims, ARecalibratedPairKeepsItsOwnRectificationWithTheFilesCamera) {
  for (const auto& [before, now] : {std::pair{ros_pair, ros_pair_again}, {euroc_pair, euroc_pair_again}}) {
    for (const CameraFile& file : fitted(both(before)).camera_files) {
      const std::vector<Eye> own = Rig(both(now, {.view = {.framing = Framing::crop}})).setup({{640, 480}}).eyes;
      const Rig rig(both(now, viewing(file)));
      EXPECT_THAT(rig.notes(), ElementsAre(HasSubstr("does not rectify this pair")));
      const std::vector<Eye> eyes = rig.setup({{640, 480}}).eyes;
      for (const std::size_t eye : {0, 1}) {
        EXPECT_EQ(eyes[eye].view.source_from_view, own[eye].view.source_from_view);
        EXPECT_EQ(eyes[eye].view.camera.matrix(), chosen_from(file.text).camera.matrix());
      }
    }
  }
  const CameraFile old_right = fitted(both(ros_pair)).camera_files[1];
  const Correction own = fitted(one(ros_pair_again[1]));
  expect_same(fitted(one(ros_pair_again[1], viewing(old_right))).mappings[0], own.mappings[0]);
}

std::string ceiling_fisheye(double focal) {
  return fmt::format(
      "image_width: 640\nimage_height: 640\nK: [{0}, 0, 319.5, 0, {0}, 319.5, 0, 0, 1]\nD: [0, 0, 0, 0]\n"
      "distortion_model: equidistant\n",
      focal);
}

TEST_F(Aims, ACeilingFisheyeUnrollsIntoAStripWithNoFill) {
  for (const double focal : {170, 200, 230}) {  // 215, 183 and 159 degrees.
    for (const Projection projection : {Projection::equirectangular, Projection::cylindrical}) {
      for (const Direction direction : {Direction{0, 90, 0}, {0, -90, 0}, {2, 87, 0}}) {
        SCOPED_TRACE(fmt::format("{} {} {}", focal, static_cast<int>(projection), direction.pitch));
        GeometrySettings settings =
            one(ceiling_fisheye(focal), {.view = {.projection = projection, .direction = direction}});
        const Eye eye = Rig(settings).eye({});
        const Camera& strip = eye.view.camera;
        EXPECT_NEAR((strip.size().width - 1) / strip.focal_length().x, radians(360), 1e-9);
        EXPECT_GT(coverage(eye, 40).kept, 0.45);
        for (const Vec2 pixel : border_pixels(strip.size(), 1)) {
          ASSERT_TRUE(is_inside(eye.source_from_output(pixel), {640, 640})) << pixel.x << " " << pixel.y;
        }
        const Correction first = fitted(settings);
        expect_same(fitted(one(ceiling_fisheye(focal), viewing(first.camera_files[0]))).mappings[0], first.mappings[0]);
        settings.inverse = true;
        EXPECT_THAT(Rig(settings).eye(strip.size()).source_from_output(eye.source_from_output({300, 90})),
                    is_near({300, 90}, 1e-6));
      }
    }
  }
}

TEST_F(Aims, AStripOfAGivenSizeIsAsWideAsHasNoFill) {
  for (const auto& [size, degrees_across] : {std::pair{Size{1000, 100}, 360.0}, {{600, 300}, 183.4}}) {
    const ViewOptions view{.projection = Projection::equirectangular, .size = size, .direction = {0, 90, 0}};
    const Eye eye = Rig(one(ceiling_fisheye(200), {.view = view})).eye({});
    EXPECT_EQ(eye.view.camera.size(), size);
    EXPECT_NEAR(degrees((size.width - 1) / eye.view.camera.focal_length().x), degrees_across, 0.1);
    EXPECT_EQ(coverage(eye, 100).fill, 0);
  }
}

TEST_F(Aims, ADefaultViewOfAlmostNothingIsRefusedUnlessItIsAskedFor) {
  const std::string early_fold = replaced(plain_ros, "-0.2, 0.05", "-20, 0");
  for (const auto& [text, direction] : {std::pair{ceiling_fisheye(200), Direction{0, 88, 0}},
                                        {plain_ros, {39, 0, 0}},
                                        {ros_pair[0], {82, 0, 0}},
                                        {early_fold, {}}}) {
    EXPECT_THAT(refusal_of(text, {.view = {.direction = direction}}),
                AllOf(HasSubstr("only"), HasSubstr("--view full")));
    EXPECT_NO_THROW(Rig(parsed(text), {.view = {.fov = 100, .direction = direction}}).eye({}));
  }
  EXPECT_NO_THROW(Rig(parsed(plain_ros), {.view = {.framing = Framing::crop, .direction = {39, 0, 0}}}).eye({}));
  EXPECT_NO_THROW(Rig(parsed(plain_ros), {.view = {.size = Size{640, 4}}}).eye({}));
}

}  // namespace
}  // namespace undistort::test
