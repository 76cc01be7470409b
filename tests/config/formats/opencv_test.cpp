#include <opencv2/core.hpp>

#include "tests/config/fixtures.h"

namespace undistort::test {
namespace {

const std::string json_matrix = "[[400, 0, 325], [0, 410, 236], [0, 0, 1]]";
const std::string json_terms = "[-0.2, 0.05, 0.002, -0.001, 0]";

TEST(OpenCvFiles, AsOpenCvWritesThem) {
  for (const char* type : {".yml", ".xml", ".json"}) {
    cv::FileStorage file(type, cv::FileStorage::WRITE | cv::FileStorage::MEMORY);
    file.writeComment("flags: +fix_k3");
    file << "calibration_time"
         << "Wed May  3 12:37:52 2023"
         << "imageSize" << cv::Size(640, 480);
    file << "board"
         << "{:"
         << "x" << 9 << "y" << 6 << "}";
    file << "cameraMatrix" << cv::Mat(cv::Matx33d(400, 0, 325, 0, 410, 236, 0, 0, 1));
    file << "distCoeffs" << cv::Mat(std::vector{-0.2, 0.05, 0.002, -0.001, 0.0}, true);
    expect_vga_camera(file.releaseAndGetString());
  }
}

TEST(OpenCvFiles, WrittenInBase64) {
  for (const char* type : {".yml", ".xml", ".json"}) {
    cv::FileStorage file(type, cv::FileStorage::WRITE_BASE64 | cv::FileStorage::MEMORY);
    file << "size" << cv::Mat(std::vector{640, 480}, true);
    file << "K" << cv::Mat(cv::Matx33f(400, 0, 325, 0, 410, 236, 0, 0, 1));
    file << "D" << cv::Mat(std::vector{-0.2, 0.05, 0.002, -0.001, 0.0}, true);
    const std::string text = file.releaseAndGetString();
    EXPECT_THAT(text, testing::Not(HasSubstr("410")));
    expect_vga_camera(text);
  }
}

TEST(OpenCvFiles, PlainJsonUnderItsUsualNames) {
  expect_vga_camera(R"({"DIM": [640, 480], "mtx": )" + json_matrix + R"(, "dist": [)" + json_terms + "]}");
  expect_vga_camera(R"({"image_shape": [480, 640, 3], "lens": {"K": )" + json_matrix + R"(, "D": )" + json_terms +
                    "}}");
  expect_vga_camera(R"({"size": {"height": 480, "width": 640}, "fx": 400, "fy": 410, "cx": 325, "cy": 236,
                        "k1": -0.2, "k2": 0.05, "p1": 0.002, "p2": -0.001})");
  expect_vga_camera(R"({"w": 640, "h": 480, "intrinsics": {"fx": 400, "fy": 410, "cx": 325, "cy": 236},
                        "distortion": {"p2": -0.001, "p1": 0.002, "k2": 0.05, "k1": -0.2}})");
  expect_vga_camera("{'resolution': [640, 480], 'K': " + json_matrix + ", 'D': " + json_terms + ", 'rms': NaN}");
}

TEST(OpenCvFiles, PlainJsonUnderUnusualNames) {
  const auto file = [](const std::string& matrix, const std::string& terms, const std::string& more = "") {
    return R"({"size": [640, 480], "turn": [1, 0, 0, 0, 1, 0, 0, 0, 1], ")" + matrix + "\": " + json_matrix + ", \"" +
           terms + "\": " + json_terms + more + "}";
  };
  expect_vga_camera(file("webcam_mat", "lens_distortion_terms", R"(, "new_mat": [9, 0, 9, 0, 9, 9, 0, 0, 1])"));
  expect_vga_camera(file("arr_0", "arr_1"));
  expect_vga_camera(file("cam0_K", "cam0_dist"));
  EXPECT_THAT(refusal_of(file("a", "dist", R"(, "b": [9, 0, 9, 0, 9, 9, 0, 0, 1])")), HasSubstr("no camera matrix"));
  EXPECT_THAT(refusal_of(file("K", "inverse_distortion")), HasSubstr("no distortion_coefficients"));
}

TEST(OpenCvFiles, CoefficientsBesideTheirLabel) {
  const std::string file =
      "cols: 640\nrows: 480\nK: " + json_matrix + "\ndistortion: {model: fisheye, coeffs: [0.1, 0.02, 0, 0]}";
  expect_vga_camera(file, {"fisheye", {0.1, 0.02}});
  EXPECT_THAT(refusal_of(replaced(file, "fisheye", "cahvor")), HasSubstr("distortion.model: the lens model"));
}

TEST(OpenCvFiles, ThePrincipalPointOrdersAListOfSides) {
  const std::string lens = "\nK: " + json_matrix + "\nD: " + json_terms;
  expect_vga_camera("img_shape: [640, 480]" + lens);
  expect_vga_camera("image_size: [480, 640]" + lens);
  EXPECT_EQ(chosen_from("width: 480\nheight: 640" + lens).camera.size(), (Size{480, 640}));
}

TEST(OpenCvFiles, NoNamedTermIsDropped) {
  const std::string head = "w: 640\nh: 480\nfx: 400\nfy: 410\ncx: 325\ncy: 236\nk1: 0.1\n";
  EXPECT_EQ(chosen_from(head + "skew: 2").camera.matrix().linear.x.y, 2);
  EXPECT_THAT(refusal_of(head + "k0: 0.1\nmodel: fisheye"), HasSubstr("k0: OpenCV has no such"));
  EXPECT_THAT(refusal_of(head + "p1: 0.1\nmodel: fisheye"), HasSubstr("model: the coefficients are not those"));
  EXPECT_THAT(refusal_of(head + "k4: 0.1\np1: 0\np2: 0"), HasSubstr("suggests a fisheye"));
}

TEST(OpenCvFiles, APoseMayBeCalledTheCameraMatrix) {
  expect_vga_camera("size: [640, 480]\nCameraMatrix: [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0]\nIntrinsics: " + json_matrix +
                    "\nDistortion: " + json_terms);
}

TEST(OpenCvFiles, TermsInSeparateLists) {
  const std::string head = "size: [640, 480]\nK: " + json_matrix;
  expect_vga_camera(head + "\ndistortion: {radial: [-0.2, 0.05, 0], tangential: [0.002, -0.001]}");
  EXPECT_THAT(refusal_of(head + "\ndistortion: {outward: [-0.2, 0.05, 0], sideways: [0.002, -0.001]}"),
              HasSubstr("expected a list"));
}

TEST(OpenCvFiles, ModelLabels) {
  const std::string four = replaced(plain_ros, ", 0]\n", "]\n");
  const LensSpec fisheye{"fisheye", plain_lens.coefficients};
  EXPECT_THAT(refusal_of(four), HasSubstr("--model"));
  EXPECT_THAT(refusal_of(replaced(four, "distortion_model: plumb_bob", "camera_model: pinhole")), HasSubstr("--model"));
  expect_vga_camera(four, fisheye, {.model = ModelChoice::fisheye});
  expect_vga_camera(four, plain_lens, {.model = ModelChoice::radtan});
  expect_vga_camera(four + "fisheye_model: 1\n", fisheye);
  expect_vga_camera(four + "fisheye_model: 0\n");
  expect_vga_camera(four + "xi: 0.9\n", {"unified", {0.9, -0.2, 0.05, 0.002, -0.001}});
  expect_vga_camera(replaced(plain_ros, "plumb_bob", "Equidistant"), fisheye);
  EXPECT_THAT(refusal_of(replaced(four, "plumb_bob", "equidistant"), {.model = ModelChoice::radtan}),
              HasSubstr("contradicts"));
  EXPECT_THAT(refusal_of(replaced(plain_ros, "plumb_bob", "鱼眼")), HasSubstr("not supported"));
  EXPECT_THAT(refusal_of(replaced(plain_ros, "plumb_bob", "cahvor")),
              HasSubstr("distortion_model: the lens model 'cahvor'"));
}

TEST(OpenCvFiles, MissingDistortionIsNotTakenForNone) {
  const std::string head = R"({"width": 640, "height": 480, "K": )" + json_matrix;
  EXPECT_THAT(refusal_of(head + R"(, "bending": [1, 2]})"), HasSubstr("no distortion_coefficients"));
  expect_vga_camera(head + R"(, "D": []})", {});
}

TEST(OpenCvFiles, ARosMessageWithAWindow) {
  expect_vga_camera(
      "header:\n  frame_id: cam\nheight: 1000\nwidth: 1200\ndistortion_model: \"plumb_bob\"\nd: " + json_terms +
      "\nk: [400, 0, 425, 0, 410, 286, 0, 0, 1]\nr: [0, 0, 0, 0, 0, 0, 0, 0, 0]\np: [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, "
      "0]\n"
      "roi: {x_offset: 100, y_offset: 50, height: 480, width: 640}\n---\n");
}

TEST(OpenCvFiles, RosIniWithTwoCameras) {
  const std::string camera =
      "# oST version 5.0 parameters\n[image]\n\nwidth\n640\n; note\nheight 480\n[stereo/left]\ncamera matrix\n400 0 "
      "325\n"
      "0 410 236\n0 0 1\ndistortion\n-0.2 0.05 0.002 -0.001 0\nrectification\n1 0 0\n0 1 0\n0 0 1\n"
      "projection\n390 0 320 0\n0 390 240 0\n0 0 1 0\n";
  const std::string pair = camera + replaced(replaced(camera, "left", "right"), "320 0", "320 -39");
  expect_vga_camera(pair, plain_lens, {.camera = "right"});
  EXPECT_NEAR(chosen_from(pair, {.camera = "right"}).record.view->translation.x, -0.1, 1e-15);
}

TEST(OpenCvFiles, APairWithItsExtrinsicsInAnotherFile) {
  const std::string intrinsics =
      "M1: " + json_matrix + "\nD1: " + json_terms + "\nM2: " + json_matrix + "\nD2: " + json_terms;
  const std::string extrinsics = "R: [1, 0, 0, 0, 1, 0, 0, 0, 1]\nT: [-7, 0, 0]\n";
  EXPECT_EQ(second_camera_position(parse_calibration({{"a", intrinsics}, {"b", extrinsics}})), (Vec3{7, 0, 0}));
  EXPECT_EQ(second_camera_position(parse_calibration({{"b", extrinsics}, {"a", intrinsics}})), (Vec3{7, 0, 0}));
  EXPECT_THAT(refusal_of(extrinsics), HasSubstr("intrinsics with another -c"));
  EXPECT_THAT(refusal_of(intrinsics, {.stereo = Stereo::left}), HasSubstr("second -c"));
}

TEST(OpenCvFiles, ImpossibleNumbersNameTheFileAndTheKey) {
  const auto with = [](const char* good, const char* bad) { return refusal_of(replaced(plain_ros, good, bad)); };
  EXPECT_THAT(with("410", ".nan"), HasSubstr("cal: camera_matrix.data[4]: '.nan' is not a finite number"));
  EXPECT_THAT(with("0.05", "1e999"), HasSubstr("cal: distortion_coefficients.data[1]"));
  EXPECT_THAT(with("0.05", "null"), HasSubstr("distortion_coefficients.data[1]: a number is missing"));
  EXPECT_THAT(with("0.05, 0.002, ", ""), HasSubstr("distortion_coefficients: expected 4, 5, 8, 12 or 14"));
  EXPECT_THAT(with("400", "-400"), HasSubstr("camera_matrix: focal lengths must be positive"));
  EXPECT_THAT(with("400", "0"), HasSubstr("not been calibrated"));
  EXPECT_THAT(with("400, 0, ", "400, "), HasSubstr("camera_matrix: expected 9 numbers, found 8"));
  EXPECT_THAT(with("325, 0, 410, 236, 0, 0", "0, 0, 410, 0, 325, 236"), HasSubstr("row by row"));
  EXPECT_THAT(with("640", "-640"), HasSubstr("image_width"));
  EXPECT_THAT(with("480", "480.5"), HasSubstr("image_height"));
  EXPECT_THAT(refusal_of(plain_ros + "image_width: 800\n"), HasSubstr("image_width: given twice"));
  EXPECT_THAT(refusal_of(plain_ros + "R: [2, 0, 0, 0, 1, 0, 0, 0, 1]\nP: " + json_matrix),
              HasSubstr("R: not a rotation"));
}

}  // namespace
}  // namespace undistort::test
