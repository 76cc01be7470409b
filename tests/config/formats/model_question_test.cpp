#include "tests/config/fixtures.h"

namespace undistort::test {
namespace {

const std::string unlabelled_head = "width: 640\nheight: 480\nK: [400, 0, 325, 0, 410, 236, 0, 0, 1]\n";
// Too mild to betray a fisheye by themselves.
const std::string mild_padded = unlabelled_head + "D: [-0.03, 0.01, -0.004, 0.0005, 0]\n";
const LensSpec mild_fisheye{"fisheye", {-0.03, 0.01, -0.004, 0.0005}};
const LensSpec mild_radtan{"radtan", mild_fisheye.coefficients};

void expect_question(const std::string& text, const std::string& cause, const LensSpec& fisheye = mild_fisheye,
                     const LensSpec& radtan = mild_radtan) {
  EXPECT_THAT(refusal_of(text), AllOf(HasSubstr(cause), HasSubstr("--model radtan or --model fisheye"))) << text;
  expect_vga_camera(text, fisheye, {.model = ModelChoice::fisheye});
  expect_vga_camera(text, radtan, {.model = ModelChoice::radtan});
}

TEST(ModelLabels, AreObeyedUnderAnyKey) {
  for (const char* label :
       {"model: distortion.kannala_brandt4", "lens: Fisheye", "projection: equidistant", "optics: KB4",
        "cam_type: fisheye", "made_with: cv2.fisheye", "camera_model: pinhole-equi", "cameraType: CameraModel.Fisheye",
        "dist_type: RS2_DISTORTION_KANNALA_BRANDT4", "metadata: {lens_type: fisheye}", "use_fisheye: true",
        "Calibrate_UseFisheyeModel: 1", "distortion: fisheye", "distortion_id: kb4", "wide_model: kb",
        "distortion_model: plumb_bob\ntype: fisheye"}) {
    expect_vga_camera(mild_padded + label, mild_fisheye);
  }
  for (const char* label : {"distortion_model: rectilinear", "model: Inverse Brown Conrady", "fisheye: false"})
    expect_vga_camera(replaced(mild_padded, ", 0]", "]") + label, mild_radtan);
}

TEST(ModelLabels, ProductsAndToolsAreNotModels) {
  for (const char* label : {"camera_model: GoPro Hero 9", "model: D435", "camera_type: color", "type: calibration",
                            "lens_model: EF-S 18-55mm", "imu: {model: calibrated}", "board_type: circles",
                            "camera: {make: Acme, model: Falcon}"}) {
    expect_vga_camera(mild_padded + label, mild_radtan);
  }
  EXPECT_THAT(refusal_of(replaced(mild_padded, ", 0]", "]") + "tool: opencv"), HasSubstr("--model"));
}

TEST(ModelLabels, WordsAboutHardwareCastNoDoubtOnFiveCoefficientsInUse) {
  const std::string five = unlabelled_head + "D: [-0.25, 0.07, 0.001, 0.002, -0.01]\n";
  for (const char* label : {"camera_type: industrial", "lens: Computar", "calibration_type: circles"}) {
    expect_vga_camera(five + label, {"radtan", {-0.25, 0.07, 0.001, 0.002, -0.01}});
    EXPECT_THAT(refusal_of(mild_padded + label), HasSubstr("--model")) << label;
  }
  for (const char* label : {"camera_type: polynomial", "camera_type: 2", "lens: Computar\ncamera_model: bent"})
    EXPECT_THAT(refusal_of(five + label), HasSubstr("--model")) << label;
}

TEST(ModelLabels, ThoseInDoubtAreAskedAbout) {
  expect_question(mild_padded + "distortion_model: bent", "distortion_model: the lens model 'bent'");
  expect_question(mild_padded + "model: equisolid", "'equisolid'");
  expect_question(mild_padded + "lens_type: wide", "'wide'");
  expect_question(mild_padded + "camera_type: 2", "camera_type: the lens model '2'");
  for (const char* label : {"mapping: equisolid", "mapping: stereographic", "scheme: division", "lens_shape: CAHVORE",
                            "modelIndex: 2", "model: {value: 3}"})
    expect_question(mild_padded + label, "the lens model '");
  for (const char* remark : {"hardware: {optics: {kind: fisheye}}", "tags: [fisheye]", "equidistant: true"})
    expect_question(mild_padded + remark, "speaks of a fisheye");
  expect_question(mild_padded + "distortion_model: none", "not those of that model");
  expect_question(mild_padded + "model: fisheye\ncamera_type: radtan", "name different models");
  expect_question(mild_padded + "frame_id: camera_fisheye1_optical_frame", "frame_id speaks of a fisheye");
  expect_question(mild_padded + "distortion_model: rational_polynomial\nlens: fisheye", "lens speaks of a fisheye");
  EXPECT_THAT(refusal_of(mild_padded + "camera_model: omni\ndistortion_model: radtan"), HasSubstr("xi is missing"));
}

TEST(ModelLabels, EachCameraHasItsOwn) {
  const std::string pair = "width: 640\nheight: 480\n" +
                           replaced(replaced(mild_padded.substr(mild_padded.find('K')), "K", "a_K"), "D", "a_D") +
                           replaced(replaced(mild_padded.substr(mild_padded.find('K')), "K", "b_K"), "D", "b_D") +
                           "a_model: fisheye";
  expect_vga_camera(pair, mild_fisheye, {.camera = "a"});
  expect_vga_camera(pair, mild_radtan, {.camera = "b"});
}

TEST(ModelLabels, ANeighboursLabelIsNoHint) {
  const std::string camera = "{" + replaced(mild_padded, "\n", ", ");
  expect_vga_camera("a: " + camera + "}\nb: " + camera + "model: fisheye}", mild_radtan, {.camera = "a"});
}

TEST(ModelLabels, AreAskedAboutInOtherFormatsToo) {
  const std::string terms = "[-0.03, 0.01, -0.004, 0.0005]";
  expect_question(
      "resolution: [640, 480]\nintrinsics: [400, 410, 325, 236]\ndistortion_model: bent\ndistortion_coeffs: " + terms,
      "'bent'");
  const LensSpec fisheye{"fisheye", {-0.03, 0, 0.01}};
  const LensSpec radtan{"radtan", {-0.03, 0, 0, 0, 0.01}};
  expect_question(
      "Camera.type: Bent\nCamera.width: 640\nCamera.height: 480\nCamera.fx: 400\nCamera.fy: 410\nCamera.cx: 325\n"
      "Camera.cy: 236\nCamera.k1: -0.03\nCamera.k3: 0.01",
      "Camera.type", fisheye, radtan);
  expect_question(R"({"camera_model": "BENT", "w": 640, "h": 480, "fl_x": 400, "fl_y": 410, "cx": 325.5, "cy": 236.5,
                      "k1": -0.03, "k3": 0.01})",
                  "'BENT'", fisheye, radtan);
}

TEST(UnlikelyCoefficients, APaddedFisheyeIsAskedAbout) {
  const std::vector terms{-0.002, 0.037, -0.036, 0.006};
  const std::string file = unlabelled_head + "D: [-0.002, 0.037, -0.036, 0.006, 0]\n";
  for (const char* label : {"", "distortion_model: plumb_bob", "distortion_model: rational_polynomial"})
    expect_question(file + label, "D: p1 = -0.036", {"fisheye", terms}, {"radtan", terms});
}

TEST(UnlikelyCoefficients, TheWiderTheLensTheSmallerItsTangentialTerms) {
  const auto with_focal = [](const std::string& focal, const std::string& terms) {
    return refusal_of("width: 640\nheight: 480\nK: [" + focal + ", 0, 320, 0, " + focal +
                      ", 240, 0, 0, 1]\nD: " + terms);
  };
  EXPECT_THAT(with_focal("300", "[-0.03, 0.01, 0.009, 0, 0]"), HasSubstr("too large"));
  EXPECT_THAT(with_focal("190", "[0.003, 0.001, 0, 0, 0]"), HasSubstr("this wide"));
  // A webcam, as ROS calibrates it: roughly, and without k3.
  expect_vga_camera(unlabelled_head + "D: [-0.3, 0.1, 0.015, 0.007, 0]", {"radtan", {-0.3, 0.1, 0.015, 0.007}});
  EXPECT_NO_THROW(chosen_from("K: [600, 0, 640, 0, 600, 360, 0, 0, 1]\nD: [0.05, -0.1, -0.007, 0.002, 0]"));
  EXPECT_NO_THROW(chosen_from("K: [700, 0, 320, 0, 700, 240, 0, 0, 1]\nD: [0.08, -0.2, 0.007, 0.02, 0]"));
}

TEST(UnlikelyCoefficients, NamedTermsTakeTheirPlacesInEitherModel) {
  expect_question("w: 640\nh: 480\nfx: 400\nfy: 410\ncx: 325\ncy: 236\nk1: -0.03\nk2: 0.01\nk3: -0.004\nk4: 0.0005",
                  "k4: k4 without k5", mild_fisheye, {"radtan", {-0.03, 0.01, 0, 0, -0.004, 0.0005}});
}

}  // namespace
}  // namespace undistort::test
