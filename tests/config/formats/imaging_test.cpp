#include "tests/config/fixtures.h"

namespace undistort::test {
namespace {

TEST(NerfstudioFiles, PixelCentresAndModels) {
  const std::string values =
      R"("fl_x": 400, "fl_y": 410, "cx": 325.5, "cy": 236.5, "w": 640.0, "h": 480, "k1": -0.2, )";
  expect_vga_camera("{" + values +
                    R"("k2": 0.05, "p1": 0.002, "p2": -0.001, "frames": [{"file_path": "a"}, {"file_path": "b"}]})");
  expect_vga_camera("{" + values + R"("k4": 0.01, "camera_model": "OPENCV_FISHEYE"})", {"fisheye", {-0.2, 0, 0, 0.01}});
  expect_vga_camera("{" + values + R"("is_fisheye": true})", {"fisheye", {-0.2}});
  expect_vga_camera("{" + values + R"("distortion_params": [-0.2, 0.05, 0, 0, 0.002, -0.001]})");
  expect_vga_camera("{" + values + R"("camera_model": "RADIAL_FISHEYE"})", {"fisheye", {-0.2}});
  expect_vga_camera("{" + values + R"("k4": 0.1, "camera_model": "FULL_OPENCV"})", {"radtan", {-0.2, 0, 0, 0, 0, 0.1}});
  expect_vga_camera(
      "{" + values + R"("camera_model": "FISHEYE624", "distortion_params": [0.1, 0, 0, 0, 0, 0, 0.01, 0, 0, 0, 0, 0]})",
      {"fisheye624", {0.1, 0, 0, 0, 0, 0, 0.01}});
  expect_vga_camera("{" + values + R"("distortion_model": "equidistant"})", {"fisheye", {-0.2}});
  EXPECT_THAT(refusal_of("{" + values + R"("ftheta_p1": 0.001})"), HasSubstr("ftheta_p1: this model"));
  // k4 multiplies r^8.
  EXPECT_NEAR(chosen_from("{" + values + R"("k4": 0.5})").camera.project({1, 0, 1}).x, 325 + 400 * 1.3, 1e-9);
}

TEST(NerfstudioFiles, FramesWithTheirOwnCameras) {
  const std::string file = R"({"w": 640, "h": 480, "frames": [{"file_path": "images/a.png", "fl_x": 100},
      {"file_path": "images/b.png", "fl_x": 400, "fl_y": 410, "cx": 325.5, "cy": 236.5}]})";
  EXPECT_THAT(refusal_of(file), HasSubstr("images/b.png"));
  expect_vga_camera(file, {}, {.camera = "b.png"});
}

TEST(NerfstudioFiles, TheTopOfTheFileOutranksAFrame) {
  const std::string file = R"({"w": 640, "fl_x": 400, "fl_y": 410, "cx": 325.5, "k1": -0.2,
      "frames": [{"file_path": "a", "h": 480, "cy": 236.5, "fl_x": 100, "k2": 0.3}]})";
  expect_vga_camera(file, {"radtan", {-0.2}});
  EXPECT_THAT(chosen_from(file).record.notes, ElementsAre(HasSubstr("its fl_x")));
  expect_vga_camera(replaced(file, R"("k1": -0.2,)", ""), {"radtan", {0, 0.3}});
}

TEST(NerfstudioFiles, FramesMakeAPair) {
  const std::string frame = R"({"transform_matrix": [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]})";
  expect_second_camera_at(R"({"camera_angle_x": 1, "frames": [)" + frame + ", " +
                              replaced(frame, "0], [0, 1, 0, 0]", "7], [0, 1, 0, 1]") + "]}",
                          {7, -1, 0});
}

TEST(NerfstudioFiles, NoValueIsPassedOver) {
  EXPECT_THAT(refusal_of(R"({"camera_angle_x": 0.9, "cx": 150})"), HasSubstr("needs w and h"));
}

TEST(NerfstudioFiles, AnAngleFitsAnySize) {
  const Camera camera =
      Rig(parsed(R"({"camera_angle_x": 1.5707963267948966, "frames": []})"), {}).eye(Size{800, 600}).source;
  EXPECT_THAT(camera.focal_length(), is_near({400, 400}, 1e-9));
  EXPECT_THAT(camera.principal_point(), is_near({399.5, 299.5}, 1e-9));
}

const std::string gyroflow_profile = R"({"camera_model": "Hero", "calib_dimension": {"w": 640, "h": 480},
  "asymmetrical": true, "distortion_model": null, "digital_lens": null, "input_horizontal_stretch": 0,
  "fisheye_params": {"camera_matrix": [[400, 0, 325], [0, 410, 236], [0, 0, 1]], "distortion_coeffs": [0.1, 0.02, 0, 0],
                     "radial_distortion_limit": null},
  "compatible_settings": [{"identifier": "steady", "crop": 0.8}]})";

TEST(GyroflowFiles, ReadAsGyroflowUsesThem) {
  const auto with = [](const char* old_part, const char* new_part) {
    return replaced(gyroflow_profile, old_part, new_part);
  };
  expect_vga_camera(gyroflow_profile, {"fisheye", {0.1, 0.02}});
  expect_vga_camera(with(R"(_model": null)", R"(_model": "opencv_standard")"), {"radtan", {0.1, 0.02}});
  EXPECT_EQ(chosen_from(with("true", "false")).camera.principal_point(), (Vec2{320, 240}));
  EXPECT_EQ(chosen_from(gyroflow_profile, {.camera = "steady"}).camera.focal_length().x, 500);
  const Camera squeezed = chosen_from(with(R"(stretch": 0)", R"(stretch": 2)")).camera;
  EXPECT_EQ(squeezed.size(), (Size{320, 480}));
  EXPECT_EQ(squeezed.focal_length(), (Vec2{200, 410}));
  EXPECT_FALSE(is_finite(chosen_from(with(R"(limit": null)", R"(limit": 1)")).camera.project({1.01, 0, 1})));
  EXPECT_THAT(refusal_of(with(R"(lens": null)", R"(lens": "gopro_superview")")), HasSubstr("digital_lens"));
}

TEST(GyroflowFiles, OtherModels) {
  expect_vga_camera(replaced(gyroflow_profile, "0.1, 0.02", "0, 0"), {});
  const std::string sphere = replaced(gyroflow_profile, "0, 0],\n", "0.03, 0.004, 0.005, 2],\n");
  expect_vga_camera(replaced(sphere, R"(_model": null)", R"(_model": "insta360")"),
                    {"unified", {2, 0.1, 0.02, 0.004, 0.005, 0.03}});
  EXPECT_THAT(refusal_of(replaced(gyroflow_profile, R"("digital_lens": null)", R"("is_superview": true)")),
              HasSubstr("is_superview"));
}

TEST(GyroflowFiles, AModeMayHaveItsOwnShapeAndCoefficients) {
  const auto with_mode = [](const char* values) {
    return replaced(replaced(gyroflow_profile, "true", "false"), R"("crop": 0.8)", values);
  };
  const Camera window =
      chosen_from(with_mode(R"("width": 480, "height": 270, "distortion_coeffs": [0.3])"), {.camera = "steady"}).camera;
  EXPECT_EQ(window.size(), (Size{480, 270}));
  EXPECT_EQ(window.matrix(), camera_matrix(400, 410, 240, 135));
  EXPECT_THAT(window.spec().coefficients, ElementsAre(0.3, 0.02, 0, 0));
  EXPECT_EQ(chosen_from(with_mode(R"("width": 320, "height": 240)"), {.camera = "steady"}).camera.size(),
            (Size{640, 480}));
}

TEST(MetashapeFiles, OffsetsFromTheCentreAndSwappedTangentialTerms) {
  const std::string values =
      "<f>410</f><b1>-10</b1><cx>5.5</cx><cy>-3.5</cy><k1>-0.2</k1><k2>0.05</k2><p1>-0.001</p1><p2>0.002</p2>";
  const std::string file =
      "<calibration><projection>frame</projection><width>640</width><height>480</height>" + values + "</calibration>";
  expect_vga_camera(file);
  expect_vga_camera(replaced(file, "frame", "fisheye"), {"thin_prism_fisheye", plain_lens.coefficients});
  EXPECT_THAT(refusal_of(replaced(file, "frame", "rpc")), HasSubstr("projection: the lens model 'rpc'"));

  const std::string sensor =
      R"(<document><chunk><sensors><sensor label="A" type="frame"><resolution width="640" height="480"/>
      <calibration class="initial"><f>300</f></calibration><calibration class="adjusted">)";
  const std::string end = "</calibration></sensor></sensors></chunk></document>";
  expect_vga_camera(sensor + values + end, plain_lens, {.camera = "A"});
  expect_vga_camera(
      sensor +
      "<fx>400</fx><fy>410</fy><cx>325.5</cx><cy>236.5</cy><k1>-0.2</k1><k2>0.05</k2><p1>0.002</p1><p2>-0.001</p2>" +
      end);
}

}  // namespace
}  // namespace undistort::test
