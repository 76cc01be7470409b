#include "tests/config/fixtures.h"

namespace undistort::test {
namespace {

const LensSpec five_term_lens{"radtan", {-0.2, 0.05, 0.002, -0.001, 0.01}};
const LensSpec four_term_fisheye{"fisheye", {0.1, 0.02, -0.01, 0.001}};

TEST(OpenSfmFiles, UnitsOfTheLongerSideFromTheMiddle) {
  const std::string head =
      R"({"v2 camera": {"width": 640, "height": 480, "focal_x": 0.625, "focal_y": 0.640625, "c_x": 0.00859375, "c_y": -0.00546875, )";
  expect_vga_camera(
      head + R"("projection_type": "brown", "k1": -0.2, "k2": 0.05, "p1": 0.002, "p2": -0.001, "k3": 0.01}})",
      five_term_lens);
  expect_vga_camera(head + R"("projection_type": "fisheye_opencv", "k1": 0.1, "k2": 0.02, "k3": -0.01, "k4": 0.001}})",
                    four_term_fisheye);
  // At theta = 1: 1 + k6 + 3 p2 + s0 + s1.
  EXPECT_NEAR(
      chosen_from(head + R"("projection_type": "fisheye624", "k6": 0.01, "p2": 0.001, "s0": 0.02, "s1": 0.04}})")
          .camera.project({std::sin(1), 0, std::cos(1)})
          .x,
      325 + 400 * 1.073, 1e-9);
  const std::string simple =
      R"([{"cameras": {"a": {"projection_type": "perspective", "width": 480, "height": 640, "focal": 0.5, "k1": 0.1}}}])";
  EXPECT_EQ(chosen_from(simple).camera.matrix(), camera_matrix(320, 320, 239.5, 319.5));
  EXPECT_THAT(refusal_of(replaced(simple, "perspective", "dual")), HasSubstr("'dual' is not supported"));
  EXPECT_THAT(refusal_of(replaced(simple, "k1", "k4")), HasSubstr("k4: OpenSfM or OpenDroneMap has no such"));
}

TEST(AliceVisionFiles, EachVersionsFocalLength) {
  const auto file = [](const std::string& version, const std::string& values) {
    return R"({"version": [)" + version +
           R"(], "intrinsics": [{"intrinsicId": "7", "width": "640", "height": "480", "sensorWidth": "32",
        "distortionParams": ["-0.2", "0.05", "0.01", "0.002", "-0.001"], )" +
           values + "}]}";
  };
  const std::string brown = R"("type": "brown", "principalPoint": [5, -4], )";
  expect_vga_camera(file("1, 2, 0", R"("type": "brown", "principalPoint": [325, 236], "pxFocalLength": [400, 410])"),
                    five_term_lens);
  expect_vga_camera(file("1, 2, 4", brown + R"("focalLength": 20, "pixelRatio": 0.975609756097561)"), five_term_lens);
  expect_vga_camera(file("1, 2, 6", brown + R"("focalLength": 20, "pixelRatio": 1.025)"), five_term_lens);
  const std::string newest = file(
      "1, 2, 11",
      R"("type": "pinhole", "distortionType": "brown", "undistortionType": "none", "principalPoint": [5, -4], "focalLength": 20.5, "pixelRatio": 1.025)");
  expect_vga_camera(newest, five_term_lens);
  EXPECT_THAT(refusal_of(replaced(newest, "none", "3deradial4")), HasSubstr("'3deradial4' is not supported"));
}

TEST(AliceVisionFiles, AnEquidistantLensFillsItsCircle) {
  // The circle spans 24 / 8 radians. Half way out, it is at 0.5 (1 + 0.1 / 4) / 1.1 of its radius.
  const Camera camera =
      chosen_from(
          R"({"version": [1, 2, 6], "intrinsics": [{"intrinsicId": 7, "width": 600, "height": 400, "type": "equidistant_r3",
      "focalLength": 8, "principalPoint": [0, 0], "distortionParams": [0.1, 0, 0], "fisheyeCircleRadius": 220}]})")
          .camera;
  EXPECT_NEAR(camera.project({std::sin(0.75), 0, std::cos(0.75)}).x, 300 + 102.5, 1e-9);
}

TEST(OpenMvgFiles, TheKeyOfTheTermsNamesTheModel) {
  const auto lens_of = [](const std::string& data) {
    const Camera camera =
        chosen_from(R"({"sfm_data_version": "0.3", "intrinsics": [{"key": 0, "value": {"ptr_wrapper": {"data": {)" +
                    data + "}}}}]}")
            .camera;
    EXPECT_EQ(camera.matrix(), camera_matrix(400, 400, 325, 236));
    return camera.spec();
  };
  const std::string pinhole = R"("width": 640, "height": 480, "focal_length": 400, "principal_point": [325, 236])";
  EXPECT_EQ(lens_of(pinhole), LensSpec{});
  EXPECT_EQ(lens_of(pinhole + R"(, "disto_t2": [-0.2, 0.05, 0.01, 0.002, -0.001])"), five_term_lens);
  EXPECT_EQ(lens_of(R"("value0": {)" + pinhole + R"(}, "fisheye": [0.1, 0.02, -0.01, 0.001])"), four_term_fisheye);
}

TEST(OkvisFiles, PosesTakeTheCameraToTheSensor) {
  const std::string camera =
      "\n - {image_dimension: [640, 480], focal_length: [400, 410], principal_point: [325, 236], camera_type: gray,\n"
      "    distortion_type: radialtangential, distortion_coefficients: [-0.2, 0.05, 0.002, -0.001],\n    T_SC: [1, 0, "
      "0, 0.1, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1]}";
  expect_vga_camera("%YAML:1.0\ncameras:" + camera);
  expect_second_camera_at("cameras:" + camera + replaced(camera, "0.1,", "0.3,"), {0.2, 0, 0});
}

TEST(VikitFiles, EachModel) {
  const std::string head =
      "cam_width: 640\ncam_height: 480\nscale: 0.5\ncam_fx: 400\ncam_fy: 410\ncam_cx: 325\ncam_cy: 236\ncam_model: ";
  const std::string terms = "\ncam_d0: -0.2\ncam_d1: 0.05\ncam_d2: 0.002\ncam_d3: -0.001";
  expect_vga_camera(head + "Pinhole" + terms);
  expect_vga_camera(head + "EquidistantCamera\nk1: 0.1\nk2: 0.02\nk3: -0.01\nk4: 0.001", four_term_fisheye);
  expect_vga_camera(head + "PolynomialCamera\nk2: 0\nk3: 0.1\nk5: 0.02", {"fisheye", {0.1, 0.02}});
  expect_vga_camera(head + "Bent" + terms, plain_lens, {.model = ModelChoice::radtan});
  expect_vga_camera(
      "cam_model: ATAN\ncam_width: 640\ncam_height: 480\ncam_fx: 0.625\ncam_fy: 0.854166666666667\ncam_cx: 0.50859375\n"
      "cam_cy: 0.492708333333333\ncam_d0: 0.9",
      {"fov", {0.9}});
}

TEST(SvoFiles, ItsFisheyeIsTheFieldOfViewModel) {
  const auto camera = [](const std::string& type, const std::string& intrinsics, const std::string& distortion,
                         const std::string& terms) {
    return "\n- T_B_C: {data: [1, 0, 0, 0.1, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1]}\n  camera: {image_width: 640, "
           "image_height: 480, type: " +
           type + ", intrinsics: {data: [" + intrinsics + "]}, distortion: {type: " + distortion +
           ", parameters: {rows: 1, data: [" + terms + "]}}}";
  };
  const std::string k = "400, 410, 325, 236";
  const std::string plain = camera("pinhole", k, "radial-tangential", "-0.2, 0.05, 0.002, -0.001");
  expect_vga_camera("cameras:" + plain);
  expect_vga_camera("cameras:" + camera("pinhole", k, "fisheye", "0.9"), {"fov", {0.9}});
  expect_vga_camera("cameras:" + camera("pinhole", k, "none", ""), {});
  expect_vga_camera(
      "cameras:" + camera("omni",
                          "-400, 0, 0.001, 0, 0, 325, 236, 1.025, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 1",
                          "none", ""),
      {"scaramuzza", {1, 0, -0.4}});
  expect_second_camera_at("cameras:" + plain + replaced(plain, "0.1,", "0.3,"), {0.2, 0, 0});
}

TEST(PhotonVisionAndOpenCalibFiles, AMatrixTypeIsNoModel) {
  const std::string file =
      R"({"resolution": {"width": 640.0, "height": 480.0}, "cameraIntrinsics": {"rows": 3, "cols": 3, "type": 6, "data": [400, 0, 325, 0, 410, 236, 0, 0, 1]},
      "distCoeffs": {"rows": 1, "cols": 4, "type": 6, "data": [-0.2, 0.05, 0.002, -0.001, 0]}, "lensmodel": "LENSMODEL_OPENCV"})";
  expect_vga_camera(file);
  expect_vga_camera(replaced(replaced(file, "cameraIntrinsics", "cam_K"), "distCoeffs", "cam_dist"));
}

TEST(OpenCalibFiles, FourTermsOrAnInversePolynomial) {
  const std::string head = R"({"img_dist_w": 640, "img_dist_h": 480, )";
  expect_vga_camera(head + R"("cam_K": [400, 0, 325, 0, 410, 236, 0, 0, 1], "cam_dist": [-0.2, 0.05, 0.002, -0.001]})");
  // 410 a + 41 a^2, where a = theta + pi / 2.
  expect_vga_camera(
      head +
          R"("cam_K": [0.975609756097561, 0, 325, 0, 1, 236, 0, 0, 1], "cam_dist": [745.1899390970734, 538.8052987971815, 41]})",
      {"radius_polynomial", {0.1}});
}

TEST(OpenIccFiles, EachModel) {
  const auto file = [](const std::string& type, const std::string& terms) {
    return R"({"image_width": 640, "image_height": 480, "intrinsic_type": ")" + type +
           R"(", "intrinsics": {"focal_length": 400,
        "aspect_ratio": 1.025, "principal_pt_x": 325, "principal_pt_y": 236, )" +
           terms + "}}";
  };
  expect_vga_camera(file("FISHEYE", R"("radial_distortion_1": 0.1, "radial_distortion_4": 0.01)"),
                    {"fisheye", {0.1, 0, 0, 0.01}});
  expect_vga_camera(file("DOUBLE_SPHERE", R"("alpha": 0.6, "xi": -0.2)"), {"double_sphere", {-0.2, 0.6}});
  // A pixel 100 right and 200 down of the centre moves out by 1 / (1 - 1e-6 * 50000).
  EXPECT_THAT(chosen_from(file("DIVISION_UNDISTORTION", R"("div_undist_distortion": -1e-6)"))
                  .camera.project({100.0 / 400, 200.0 / 410, 0.95}),
              is_near({425, 436}, 1e-9));
}

TEST(AniposeFiles, CamerasKeepTheOrderOfTheFile) {
  const std::string camera =
      "[cam_9]\nname = \"a\"\nsize = [ 640, 480,]\nmatrix = [ [ 400.0, 0.0, 325.0,],\n [ 0.0, 410.0, 236.0,], [ 0.0, "
      "0.0, 1.0,],]\n"
      "distortions = [ -0.2, 0.05, 0.002, -0.001, 0.0,]\nrotation = [ 0.0, 0.0, 0.0,]\ntranslation = [ 0.0, 0.0, "
      "5.0,]\n";
  const std::string file =
      camera + replaced(replaced(replaced(camera, "_9", "_10"), "0.0, 0.0, 5", "-7.0, 0.0, 5"), "\"a\"", "\"b\"") +
      "fisheye = true\n[metadata]\n";
  expect_vga_camera(file, plain_lens, {.camera = "0"});
  expect_vga_camera(file, {"fisheye", plain_lens.coefficients}, {.camera = "b"});
  expect_second_camera_at(file, {7, 0, 0});
  EXPECT_THAT(refusal_of(file.substr(0, file.find("0.002"))), HasSubstr("line 6"));
}

TEST(BoofCvFiles, ModelsAndAPair) {
  const auto camera = [](const std::string& rest) {
    return "{pinhole: {fx: 400, fy: 410, cx: 325, cy: 236, width: 640, height: 480}, model: " + rest + "}";
  };
  const std::string terms = ", radial_tangential: {radial: [-0.2, 0.05, 0.01], t1: 0.002, t2: -0.001}";
  const std::string brown = camera("pinhole_radial_tangential" + terms);
  expect_vga_camera(brown, five_term_lens);
  expect_vga_camera(replaced(brown, "0.01]", "0.01, 0.3]"), {"metashape", {-0.2, 0.05, 0.01, 0.3, -0.001, 0.002}});
  expect_vga_camera(camera("omnidirectional_universal, mirror_offset: 2" + terms),
                    {"unified", {2, -0.2, 0.05, 0.002, -0.001, 0.01}});
  expect_vga_camera(replaced(camera("kannala_brandt, symmetric: [2, 0.2]"), "400, fy: 410", "200, fy: 205"),
                    {"fisheye", {0.1}});
  expect_second_camera_at("right: " + brown + "\nleft: " + brown +
                              "\nrightToLeft: {rotation: [1, 0, 0, 0, 1, 0, 0, 0, 1], x: 120, y: 0, z: 0}",
                          {120, 0, 0});
}

TEST(VispFiles, TheModelWithDistortionIsPreferred) {
  const std::string file =
      "<root><camera><name>Camera</name><image_width>640</image_width><image_height>480</image_height>"
      "<model><type>perspectiveProjWithoutDistortion</type><px>1</px><py>1</py><u0>300</u0><v0>200</v0></model>"
      "<model><type>perspectiveProjWithDistortion</type><px>400</px><py>410</py><u0>325</u0><v0>236</v0><kud>-0.2</"
      "kud><kdu>0.23</kdu></model></camera></root>";
  expect_vga_camera(file, {"radtan", {-0.2}});
  expect_vga_camera(
      R"({"width": 640, "height": 480, "camera": {"model": "kannalaBrandtDistortion", "px": 400, "py": 410, "u0": 325, "v0": 236,
      "dist_coeffs": [0.1, 0.02, -0.01, 0.001]}})",
      four_term_fisheye);
}

TEST(MatlabFiles, CountFromOneAndListRowsFirst) {
  const std::string terms =
      R"({"ImageSize": [480, 640], "RadialDistortion": [-0.2, 0.05, 0.01], "TangentialDistortion": [0.002, -0.001], )";
  const std::string older = terms + R"("IntrinsicMatrix": [[400, 0, 0], [0, 410, 0], [326, 237, 1]]})";
  expect_vga_camera(older, five_term_lens);
  EXPECT_THAT(refusal_of(replaced(older, "410, 0]", "410]")), HasSubstr("IntrinsicMatrix: expected 9 numbers"));
  expect_vga_camera(terms + R"("K": [[400, 0, 326], [0, 410, 237], [0, 0, 1]], "Intrinsics": )" + older + "}",
                    five_term_lens);
  expect_vga_camera(terms + R"("FocalLength": [400, 410], "PrincipalPoint": [326, 237]})", five_term_lens);
  expect_vga_camera(
      R"({"Intrinsics": {"ImageSize": [480, 640], "MappingCoefficients": [400, -0.001, 0, 0], "DistortionCenter": [326, 237],
      "StretchMatrix": [[1, 0], [0, 1.025]]}})",
      {"scaramuzza", {1, 0, -0.4}});
  const std::string pair = R"({"CameraParameters1": )" + older + R"(, "CameraParameters2": )" + older;
  expect_second_camera_at(
      pair + R"(, "RotationOfCamera2": [[0, 1, 0], [-1, 0, 0], [0, 0, 1]], "TranslationOfCamera2": [0, -7, 0]})",
      {7, 0, 0});
  expect_second_camera_at(
      pair + R"(, "PoseCamera2": {"R": [[0, -1, 0], [1, 0, 0], [0, 0, 1]], "Translation": [0, -7, 0]}})", {7, 0, 0});
  // The same words in another tool's spelling count from 0.
  expect_vga_camera(
      "size: [640, 480]\nK: [400, 0, 325, 0, 410, 236, 0, 0, 1]\nradial_distortion: [-0.2, 0.05, "
      "0.01]\ntangential_distortion: [0.002, -0.001]",
      five_term_lens);
}

TEST(DsoFiles, InPixelsOrInShares) {
  EXPECT_THAT(refusal_of("FOV 400 410 325 236 0.9\n0 480\n"), HasSubstr("line 2: a side"));
  expect_vga_camera("RadTan 400 410 325 236 -0.2 0.05 0.002 -0.001\n640 480\ncrop\n640 480\n");
  expect_vga_camera("0.625 0.854166666666667 0.50859375 0.492708333333333 0.9\n640 480\n", {"fov", {0.9}});
}

TEST(ForeignFiles, AreRefusedWithTheLineThatExportsThem) {
  for (const char* pickle : {"\x80\x04\x95", "(dp0\nS'mtx'\np1\ns."})
    EXPECT_THAT(refusal_of(pickle), HasSubstr("python3 -c"));
  EXPECT_THAT(refusal_of("MATLAB 5.0 MAT-file, Platform: GLNXA64"), HasSubstr("jsonencode(load("));
  // What that line makes of a tuple from cv2.calibrateCamera.
  EXPECT_EQ(
      chosen_from("[0.3, [[400, 0, 325], [0, 410, 236], [0, 0, 1]], [[-0.2, 0.05, 0.002, -0.001, 0.01]], [[0, 0, 0]]]")
          .camera.spec(),
      five_term_lens);
}

}  // namespace
}  // namespace undistort::test
