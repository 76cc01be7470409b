#include "tests/config/fixtures.h"

namespace undistort::test {
namespace {

TEST(RealSenseFiles, IntrinsicsByNameOrNumber) {
  const std::string file = R"({"width": 640, "height": 480, "fx": 400, "fy": 410, "ppx": 325, "ppy": 236,
      "coeffs": [-0.2, 0.05, 0.002, -0.001, 0], "model": )";
  expect_vga_camera(file + R"("distortion.inverse_brown_conrady"})");
  expect_vga_camera(file + "4}");
  expect_vga_camera(file + "5}", {"fisheye", plain_lens.coefficients});
  expect_vga_camera(replaced(file, "-0.2, 0.05, 0.002, -0.001", "0.9, 0, 0, 0") + R"("distortion.ftheta"})",
                    {"fov", {0.9}});
}

TEST(RealSenseFiles, TheListingOfStreams) {
  const std::string stream =
      " Intrinsic of \"Fisheye 1\" / 640x480 / {Y8}\n  Width:      \t640\n  Height:     \t480\n  PPX:\t325\n  "
      "PPY:\t236\n"
      "  Fx:\t400\n  Fy:\t410\n  Distortion: \tKannala Brandt4\n  Coeffs:     \t-0.2  \t0.05  \t0.002  \t-0.001  \t0  "
      "\n  FOV (deg):\t77 x 60\n\n";
  const std::string file = "Device info: \n    Name : \tT265\nIntrinsic Parameters:\n" + stream +
                           replaced(stream, "eye 1", "eye 2") +
                           "Extrinsic Parameters:\nExtrinsic from \"Fisheye 1\"\t  To \t  \"Fisheye 2\" :\n Rotation "
                           "Matrix:\n   0  -1   0\n   1   0   0\n   0   0   1\n\n"
                           " Translation Vector: 0  -0.064  0\n";
  expect_vga_camera(file, {"fisheye", plain_lens.coefficients}, {.camera = "fisheye-2-640x480"});
  expect_second_camera_at(file, {0.064, 0, 0});
}

TEST(RealSenseFiles, TheViewersTable) {
  const std::string file =
      R"({"baseline": "-50", "rectified.0.fx": "400", "rectified.0.fy": "410", "rectified.0.ppx": "325",
      "rectified.0.ppy": "236", "rectified.0.width": "640", "rectified.0.height": "480", "rectified.1.fx": "0", "rectified.1.width": "0"})";
  expect_vga_camera(file, {});
  expect_second_camera_at(file, {50, 0, 0});
}

TEST(OakFiles, ModelsAndTheChainOfPoses) {
  const auto camera = [](int socket, int type, int target, const std::string& x) {
    return "[" + std::to_string(socket) +
           R"(, {"width": 640, "height": 480, "intrinsicMatrix": [[400, 0, 325], [0, 410, 236], [0, 0, 1]],
        "distortionCoeff": [-0.2, 0.05, 0.002, -0.001, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0], "cameraType": )" +
           std::to_string(type) +
           R"(, "extrinsics": {"rotationMatrix": [[1, 0, 0], [0, 1, 0], [0, 0, 1]], "toCameraSocket": )" +
           std::to_string(target) + R"(, "translation": {"y": 0, "z": 0, "x": )" + x + "}}}]";
  };
  const std::string file = R"({"cameraData": [)" + camera(2, 0, 0, "3.75") + ", " + camera(0, 2, -1, "0") + ", " +
                           camera(1, 1, 2, "-7.5") + "]}";
  expect_vga_camera(file, plain_lens, {.camera = "CAM_C"});
  expect_vga_camera(file, {"fisheye", plain_lens.coefficients}, {.camera = "CAM_B"});
  EXPECT_THAT(refusal_of(file, {.camera = "CAM_A"}), HasSubstr("the lens model '2'"));
  EXPECT_EQ(second_camera_position(parsed(file), 1), (Vec3{-3.75, 0, 0}));
  EXPECT_EQ(second_camera_position(parsed(file), 2), (Vec3{-7.5, 0, 0}));
}

TEST(ZedFiles, ModesModelsAndPose) {
  const std::string left =
      "[LEFT_CAM_VGA]\nfx=400.\nfy=410\ncx=325\ncy=186\nk1=-0.2\nk2=0.05\nk3=0.01\np1=0.002\np2=-0.001\n";
  const std::string file =
      left + replaced(left, "LEFT", "RIGHT") + "[STEREO]\nBaseline=120\nTY=-0.5\nCV_VGA=0\nCV_HD=0.1\n";
  const auto lens_of = [](const std::string& text) { return chosen_from(text, {.camera = "left-vga"}).camera.spec(); };
  EXPECT_EQ(chosen_from(file).camera.size(), (Size{672, 376}));
  EXPECT_EQ(lens_of(file), (LensSpec{"radtan", {-0.2, 0.05, 0.002, -0.001, 0.01, 0, 0, 0}}));
  EXPECT_EQ(lens_of(file + "[LEFT_DISTO]\nk1=1\nk2=2\nk3=3\nk4=4\nk5=5\nk6=6\np1=0.007\np2=0.008"),
            (LensSpec{"radtan", {1, 2, 0.007, 0.008, 3, 4, 5, 6}}));
  EXPECT_EQ(lens_of(replaced(file, "p1=0.002\np2=", "k4=")), (LensSpec{"fisheye", {-0.2, 0.05, 0.01, -0.001}}));
  expect_second_camera_at(file, {120, 0.5, 0});
}

TEST(KinectFiles, SharesOfTheSensorAndItsWindows) {
  const std::string file = R"({"CalibrationInformation": {"Cameras": [{"Purpose": "CALIBRATION_CameraPurposeDepth",
      "SensorWidth": 1024, "SensorHeight": 1024, "MetricRadius": 1.5, "Intrinsics": {"ModelType": "CALIBRATION_LensDistortionModelBrownConrady",
      "ModelParameters": [0.5, 0.5, 0.5, 0.5, 0.1, 0, 0, 0, 0, 0, 0.1, 0, 0.002, 0.001]}}]}})";
  // r^2 = 0.5: x' = 0.5 * 1.05 + 0.002 * 1 + 2 * 0.001 * 0.25.
  const Camera whole = chosen_from(file, {.camera = "depth"}).camera;
  EXPECT_NEAR(whole.project({0.5, 0.5, 1}).x, 511.5 + 512 * 0.5275, 1e-9);
  EXPECT_FALSE(is_finite(whole.project({1.6, 0, 1})));
  EXPECT_EQ(chosen_from(file, {.camera = "depth-narrow"}).camera.principal_point(), (Vec2{319.5, 331.5}));
  // The same about (0.1, 0), and without the factor 2.
  EXPECT_NEAR(
      chosen_from(replaced(file, "BrownConrady", "Rational6KT"), {.camera = "depth"}).camera.project({0.6, 0.5, 1}).x,
      511.5 + 512 * 0.62725, 1e-9);
}

TEST(MetaFiles, QuestAndAria) {
  const std::string terms = "0.1, 0, 0, 0, 0, 0, 0.002, -0.001, 0.003, 0, 0, 0.004]";
  const LensSpec lens{"fisheye624", {0.1, 0, 0, 0, 0, 0, 0.002, -0.001, 0.003, 0, 0, 0.004}};
  const std::string quest =
      R"({"imageWidth": 640, "imageHeight": 480, "projectionModelType": "CameraModelType.FISHEYE624",
      "T_Device_Camera": {"quaternion_wxyz": [0, 0, 0, 1], "translation_xyz": [1, 0, 0]}, "projectionParams": [400, 410, 325, 236, )" +
      terms + "}";
  expect_vga_camera("[" + quest + "]", lens);
  expect_second_camera_at("[" + quest + ", " + replaced(quest, "[1, 0, 0]", "[0.9, 0, 0]") + "]", {0.1, 0, 0});

  const std::string aria =
      R"({"CameraCalibrations": [{"Label": "camera-rgb", "T_Device_Camera": {"Translation": [0, 0, 0], "UnitQuaternion": [1, [0, 0, 0]]},
      "Projection": {"Name": "FisheyeRadTanThinPrism", "Params": [1220, 1460, 1440, )" +
      terms + "}}]}";
  EXPECT_EQ(chosen_from(aria, {.camera = "camera-rgb"}).camera.spec(), lens);
  const Camera recorded = Rig(parsed(aria), {.camera = "camera-rgb-1408"}).eye(Size{1408, 1408}).source;
  EXPECT_THAT(recorded.focal_length(), is_near({610, 610}, 1e-9));
  EXPECT_THAT(recorded.principal_point(), is_near({713.75, 703.75}, 1e-9));
}

// The pixel of a ray that leaves the axis by `angle` towards x.
double column_at_angle(const std::string& file, double angle) {
  return chosen_from(file).camera.project({std::sin(angle), 0, std::cos(angle)}).x;
}

TEST(PolynomialFiles, WoodScapeGivesTheRadius) {
  const std::string file =
      R"({"intrinsic": {"model": "radial_poly", "width": 1280.0, "height": 966.0, "cx_offset": 4, "cy_offset": -3,
      "aspect_ratio": 1.5, "k1": 340, "k2": -32, "k3": 48, "k4": -7}})";
  EXPECT_NEAR(column_at_angle(file, 2), 643.5 + 680 - 128 + 384 - 112, 1e-9);
  EXPECT_NEAR(chosen_from(file).camera.project({0, std::sin(1), std::cos(1)}).y, 479.5 + 1.5 * 349, 1e-9);
}

TEST(PolynomialFiles, FThetaGivesEither) {
  const std::string rig =
      R"({"rig": {"sensors": [{"name": "front", "nominalSensor2Rig_FLU": {"roll-pitch-yaw": [0, 0, 90], "t": [0, 0, 0]},
      "properties": {"Model": "ftheta", "width": "640", "height": "480", "cx": "325", "cy": "236", "bw-poly": "0 0.002 1e-6 1e-9"}}]}})";
  EXPECT_NEAR(column_at_angle(rig, 0.211), 425, 1e-9);
  // It looks to the vehicle's left, so the vehicle's front is on its right.
  EXPECT_LT(norm(parsed(rig).cameras[0].camera_from_rig->rotation * Vec3{1, 0, 0} - Vec3{1, 0, 0}), 1e-12);
  const std::string forward =
      replaced(rig, R"("bw-poly": "0 0.002 1e-6 1e-9")",
               R"("polynomial-type": "angle-to-pixeldistance", "polynomial": "0 400 -40", "linear-c": "1.5")");
  EXPECT_NEAR(column_at_angle(forward, 0.5), 325 + 1.5 * 190, 1e-9);
  const std::string both =
      R"({"resolution": [640, 480], "principal_point": [325, 236], "reference_poly": "PIXELDIST_TO_ANGLE",
      "pixeldist_to_angle_poly": [0, 0.002, 1e-6, 1e-9], "angle_to_pixeldist_poly": [0, 400, -40]})";
  EXPECT_NEAR(column_at_angle(both, 0.211), 425, 1e-9);
  EXPECT_NEAR(column_at_angle(replaced(both, "PIXELDIST_TO_ANGLE", "ANGLE_TO_PIXELDIST"), 0.5), 515, 1e-9);
}

}  // namespace
}  // namespace undistort::test
