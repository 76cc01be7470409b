#include "tests/config/fixtures.h"

namespace undistort::test {
namespace {

std::string kalibr_camera(const std::string& model, const std::string& shape, const std::string& distortion,
                          const std::string& terms) {
  return "cam0:\n  camera_model: " + model + "\n  intrinsics: [" + shape +
         "400, 410, 325, 236]\n  distortion_model: " + distortion + "\n  distortion_coeffs: [" + terms +
         "]\n  resolution: [640, 480]\n";
}

const std::string four_terms = "-0.2, 0.05, 0.002, -0.001";
const std::string step_right = "[[1, 0, 0, 0.1], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]";

TEST(KalibrFiles, ShapeParametersComeFirst) {
  expect_vga_camera(kalibr_camera("pinhole", "", "radtan", four_terms));
  expect_vga_camera(kalibr_camera("pinhole", "", "equidistant", four_terms), {"fisheye", plain_lens.coefficients});
  expect_vga_camera(kalibr_camera("pinhole", "", "fov", "0.9"), {"fov", {0.9}});
  expect_vga_camera(kalibr_camera("pinhole", "", "none", ""), {});
  expect_vga_camera(kalibr_camera("omni", "0.9, ", "none", ""), {"unified", {0.9}});
  expect_vga_camera(kalibr_camera("omni", "0.9, ", "radtan", four_terms),
                    {"unified", {0.9, -0.2, 0.05, 0.002, -0.001}});
  expect_vga_camera(kalibr_camera("ds", "-0.2, 0.6, ", "none", "0, 0, 0, 0"), {"double_sphere", {-0.2, 0.6}});
  expect_vga_camera(kalibr_camera("eucm", "0.6, 1.1, ", "none", ""), {"extended_unified", {0.6, 1.1}});
  EXPECT_THAT(refusal_of(kalibr_camera("omni", "", "none", "")), HasSubstr("cam0.intrinsics: expected 5 numbers"));
  EXPECT_THAT(refusal_of(kalibr_camera("omni", "0.9, ", "equidistant", four_terms)), HasSubstr("does not go with"));
}

TEST(KalibrFiles, EachPoseIsFromThePreviousCamera) {
  const std::string first = kalibr_camera("pinhole", "", "none", "");
  const std::string next = first + "  T_cn_cnm1: " + step_right + "\n";
  EXPECT_EQ(second_camera_position(parsed(first + replaced(next, "cam0", "cam1") + replaced(next, "cam0", "cam2")), 2),
            (Vec3{-0.2, 0, 0}));
}

TEST(EurocFiles, APairComesInTwoFiles) {
  const std::string sensor =
      "resolution: [640, 480]\ncamera_model: pinhole\nintrinsics: [400, 410, 325, 236] #fu, fv\n"
      "distortion_model: radial-tangential\ndistortion_coefficients: [" +
      four_terms + "]\nT_BS:\n  data: " + step_right;
  expect_vga_camera(sensor);
  EXPECT_NEAR(second_camera_position(parse_calibration({{"a", sensor}, {"b", replaced(sensor, "0.1]", "0.3]")}})).x,
              0.2, 1e-15);
}

TEST(BasaltFiles, ModelsAndPoses) {
  const std::string pinhole = R"("fx": 400, "fy": 410, "cx": 325, "cy": 236, )";
  const std::string file = R"({"value0": {"resolution": [[640, 480], [640, 480]], "intrinsics": [
      {"camera_type": "ucm", "intrinsics": {)" +
                           pinhole + R"("alpha": 0.6}},
      {"camera_type": "ds", "intrinsics": {)" +
                           pinhole + R"("alpha": 0.6, "xi": -0.2}}],
    "T_imu_cam": [{"px": 0, "py": 0, "pz": 0, "qx": 0, "qy": 0, "qz": 0.70710678, "qw": 0.70710678},
                  {"px": 0, "py": 0.1, "pz": 0, "qx": 0, "qy": 0, "qz": 0, "qw": 1}]}})";
  expect_vga_camera(file, {"extended_unified", {0.6, 1}}, {.camera = "cam0"});
  expect_vga_camera(file, {"double_sphere", {-0.2, 0.6}}, {.camera = "1"});
  EXPECT_THAT(refusal_of(replaced(file, "camera_type", "kind")), HasSubstr("camera_type is missing"));
  EXPECT_LT(norm(second_camera_position(parsed(file)) - Vec3{0.1, 0, 0}), 1e-12);
}

TEST(KittiFiles, TheRectifiedViewHasItsOwnSize) {
  const std::string file =
      "calib_time: 09-Jan-2012 13:57:47\nS_02: 6.4e+02 4.8e+02\nK_02: 400 0 325 0 410 236 0 0 1\n"
      "D_02: -0.2 0.05 0.002 -0.001 0\nS_rect_02: 600 300\nR_rect_02: 1 0 0 0 1 0 0 0 1\n"
      "P_rect_02: 390 0 300 -39 0 390 150 0 0 0 1 0\n";
  expect_vga_camera(file);
  const Rig rig(parsed(file), {});
  EXPECT_THAT(refusal_of(replaced(file, "K_02: 400", "K_02: 0")), HasSubstr("K_02: the focal length is 0"));
  EXPECT_EQ(rig.eye({}).view.camera.size(), (Size{600, 300}));
  EXPECT_EQ(rig.eye(Size{320, 240}).view.camera.size(), (Size{300, 150}));
  EXPECT_THAT(rig.eye(Size{320, 240}).view.camera.principal_point(), is_near({149.75, 74.75}, 1e-12));
}

TEST(CamOdoCalFiles, EachModel) {
  const std::string head = "%YAML:1.0\n---\nimage_width: 640\nimage_height: 480\nmodel_type: ";
  const std::string distortion =
      "\ndistortion_parameters: {k1: -0.2, k2: 0.05, p1: 0.002, p2: -0.001}\nprojection_parameters: ";
  expect_vga_camera(head + "PINHOLE" + distortion + "{fx: 400, fy: 410, cx: 325, cy: 236}");
  expect_vga_camera(
      head + "MEI" + distortion + "{gamma1: 400, gamma2: 410, u0: 325, v0: 236}\nmirror_parameters: {xi: 2}",
      {"unified", {2, -0.2, 0.05, 0.002, -0.001}});
  expect_vga_camera(head +
                        "KANNALA_BRANDT\nprojection_parameters: {k2: 0.1, k3: 0.02, k4: 0, k5: 0, mu: 400, mv: 410, "
                        "u0: 325, v0: 236}",
                    {"fisheye", {0.1, 0.02}});
  expect_vga_camera(head +
                        "SCARAMUZZA\npoly_parameters: {p0: -410, p1: 0, p2: 0.001}\n"
                        "affine_parameters: {ac: 0.975609756097561, ad: 0, ae: 0, cx: 325, cy: 236}",
                    {"scaramuzza", {1, 0, -0.41}});
}

TEST(OrbSlamFiles, NewAndOldKeys) {
  const std::string size = "%YAML:1.0\nCamera.width: 640\nCamera.height: 480\nViewer.PointSize:2\n";
  const std::string first =
      "Camera1.fx: 400\nCamera1.fy: 410\nCamera1.cx: 325\nCamera1.cy: 236\nCamera1.k1: -0.2\n"
      "Camera1.k2: 0.05\nCamera1.p1: 0.002\nCamera1.p2: -0.001\n";
  expect_vga_camera(size + replaced(first, "Camera1", "Camera"));
  expect_vga_camera(size + "Camera.type: \"KannalaBrandt8\"\n" + replaced(replaced(first, "p1", "k3"), "p2", "k4"),
                    {"fisheye", plain_lens.coefficients});
  const std::string pair = size + "Camera.type: \"PinHole\"\n" + first + replaced(first, "Camera1", "Camera2") +
                           "Stereo.T_c1_c2: !!opencv-matrix\n  rows: 4\n  cols: 4\n  dt: f\n  data:" + step_right;
  EXPECT_EQ(second_camera_position(parsed(pair)), (Vec3{0.1, 0, 0}));
  const std::string rectified = size + "Camera.type: Rectified\nStereo.b: 0.5\n" + first;
  expect_vga_camera(rectified, {});
  EXPECT_EQ(second_camera_position(parsed(rectified)), (Vec3{0.5, 0, 0}));
  expect_vga_camera(size + replaced(first, "Camera1", "Camera") +
                        "LEFT.K: [400, 0, 325, 0, 410, 236, 0, 0, 1]\nLEFT.D: [0.1, 0, 0, 0, 0]",
                    {"radtan", {0.1}});
}

TEST(OrbSlamFiles, TermsPastK3AreNotDropped) {
  const std::string head =
      "Camera.cols: 640\nCamera.rows: 480\nCamera.fx: 400\nCamera.fy: 410\nCamera.cx: 325\nCamera.cy: 236\n"
      "Camera.k1: 0.4\nCamera.k2: 0\nCamera.k3: 0\nCamera.k4: 0.1\n";
  expect_vga_camera(head + "Camera.k5: 0.2\nCamera.k6: 0.3", {"radtan", {0.4, 0, 0, 0, 0, 0.1, 0.2, 0.3}});
  expect_vga_camera(head + "Camera.model: fisheye", {"fisheye", {0.4, 0, 0, 0.1}});
  EXPECT_THAT(refusal_of(head), HasSubstr("Camera.k4: k4 without k5"));
}

TEST(KalibrFiles, MissingDistortionIsNotTakenForNone) {
  const std::string head = "resolution: [640, 480]\nintrinsics: [400, 410, 325, 236]\ncamera_model: ";
  EXPECT_THAT(refusal_of(head + "pinhole\nbending: [0.1, 0, 0, 0]"), HasSubstr("distortion_coeffs is missing"));
  expect_vga_camera(head + "pinhole\ndist_coeffs: [0.1, 0, 0, 0, 0]", {"radtan", {0.1}});
  expect_vga_camera(head + "fisheye\ndistortion_coeffs: [0.1, 0, 0, 0]", {"fisheye", {0.1}});
}

TEST(MrcalFiles, APythonLiteralWithBytes) {
  const std::string file =
      "# made with 'mrcal'\n{\n    'lensmodel':  'LENSMODEL_OPENCV4',\n\n    # fx, fy, cx, cy, ...\n"
      "    'intrinsics': [ 400, 410, 325, 236, " +
      four_terms +
      ",],\n    'extrinsics': [ 0, 0, 0, 1., 2, -3.,],\n"
      "    'imagersize': [ 640, 480,],\n    'optimization_inputs': b'P)h>@6aW{{#`%&*}|',\n}\n";
  expect_vga_camera(file);
  EXPECT_THAT(refusal_of(replaced(file, "OPENCV4", "OPENCV8")), HasSubstr("intrinsics: expected 12 numbers"));
  EXPECT_THAT(refusal_of(replaced(file, "OPENCV4", "CAHVOR")), HasSubstr("LENSMODEL_CAHVOR' is not supported"));
}

TEST(OcamCalibFiles, RowsComeBeforeColumns) {
  const Camera camera = chosen_from(
                            "#direct\n\n3 -300 0 0.001 \n\n#inverse\n2 471 300\n#center\n236 325\n#affine\n1.01 0.02 "
                            "-0.03\n#size\n480 640\n")
                            .camera;
  EXPECT_EQ(camera.size(), (Size{640, 480}));
  // In the toolbox's frame, the sensor point 30 down and 40 right looks along (30, 40, -300 + 0.001 * 50^2).
  EXPECT_THAT(camera.project({40, 30, 297.5}), is_near({-0.03 * 30 + 40 + 325, 1.01 * 30 + 0.02 * 40 + 236}, 1e-9));
}

}  // namespace
}  // namespace undistort::test
