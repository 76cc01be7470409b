#include <spdlog/fmt/fmt.h>

#include "tests/config/fixtures.h"

namespace undistort::test {
namespace {

// Twelve cameras, of which only the last is vga_camera(plain_lens). `#` in a key stands for the camera's number.
std::string twelve_cameras(const std::string& matrix, const std::string& terms, const std::string& size) {
  std::string text;
  for (int i = 0; i < 12; ++i) {
    const bool is_last = i == 11;
    const std::string camera =
        is_last ? fmt::format(
                      "{}: [400, 0, 325, 0, 410, 236, 0, 0, 1]\n{}: [-0.2, 0.05, 0.002, -0.001, 0]\n{}: [640, 480]\n",
                      matrix, terms, size)
                : fmt::format("{}: [700, 0, 640, 0, 700, 360, 0, 0, 1]\n{}: [-0.3, 0, 0, 0, 0]\n{}: [1280, 720]\n",
                              matrix, terms, size);
    text += replaced(camera, "#", std::to_string(i));
  }
  return text;
}

TEST(TaggedKeys, EveryCameraAndSizeIsSeen) {
  for (const std::string& file :
       {twelve_cameras("cam_#_camera_matrix", "cam_#_dist_coeffs", "cam_#_image_size"),
        twelve_cameras("K#", "D#", "size#"), twelve_cameras("cameraMatrix#", "distCoeffs#", "imageSize#"),
        twelve_cameras("rig_side#_mtx", "rig_side#_dist", "rig_side#_resolution"),
        twelve_cameras("camera_#_matrix", "dist_#", "cam#_frame_size")}) {
    EXPECT_THAT(refusal_of(file), HasSubstr("12 different cameras"));
    expect_vga_camera(file, plain_lens, {.camera = "11"});
    EXPECT_EQ(chosen_from(file, {.camera = "10"}).record.size, (Size{1280, 720}));
  }
  expect_vga_camera(twelve_cameras("cam_#_K", "cam_#_D", "cam_#_size"), plain_lens, {.camera = "cam_11"});
}

TEST(TaggedKeys, NumbersOfTermsAreNotThoseOfCameras) {
  const std::string camera =
      "#_fx: 400\n#_fy: 410\n#_cx: 325\n#_cy: 236\n#_k1: -0.2\n#_k2: 0.05\n#_p1: 0.002\n#_p2: -0.001\n";
  const std::string file = "width: 640\nheight: 480\n" + replaced(camera, "#", "cam1") +
                           replaced(replaced(camera, "#", "cam2"), "0.05", "0.5");
  expect_vga_camera(file, plain_lens, {.camera = "cam1"});
  EXPECT_EQ(chosen_from(file, {.camera = "cam2"}).camera.spec().coefficients[1], 0.5);
}

const std::string tagged_matrix = "[400, 0, 325, 0, 410, 236, 0, 0, 1]";
const std::string tagged_terms = "[-0.2, 0.05, 0.002, -0.001, 0]";
const std::string other_matrix = "[500, 0, 320, 0, 500, 240, 0, 0, 1]";

TEST(TaggedKeys, AMatrixForTheOutputIsNoCamera) {
  for (const char* key : {"new_camera_matrix", "K_rect", "optimal_mtx", "homography_matrix"})
    expect_vga_camera(
        fmt::format("size: [640, 480]\nK: {}\nD: {}\n{}: {}", tagged_matrix, tagged_terms, key, other_matrix));
}

TEST(TaggedKeys, CamerasInStacksAndBesideOneAnother) {
  expect_vga_camera("K: [" + other_matrix + ", " + tagged_matrix + "]\nD: [[0, 0, 0, 0, 0], " + tagged_terms +
                        "]\nsize: [[800, 600], [640, 480]]",
                    plain_lens, {.camera = "1"});
  const std::string nested =
      "size: [640, 480]\nK: " + other_matrix + "\nD: []\nsecond: {K: " + tagged_matrix + ", D: " + tagged_terms + "}";
  EXPECT_THAT(refusal_of(nested), HasSubstr("2 different cameras"));
  expect_vga_camera(nested, plain_lens, {.camera = "second"});
}

TEST(TaggedKeys, SizesUnderOtherNames) {
  const std::string lens =
      "\nK: " + tagged_matrix + "\nD: " + tagged_terms + "\nboard_size: [9, 6]\nsensor_width: 6\nsensor_height: 4";
  for (const char* size :
       {"video_width: 640\nvideo_height: 480", "calibration_resolution: 640x480", "gray_shape: [480, 640, 1]",
        "image: {width: 640, height: 480}", "metadata: {image_size: [640, 480]}", "img_dist_w: 640\nimg_dist_h: 480"}) {
    expect_vga_camera(size + lens);
  }
  EXPECT_FALSE(chosen_from("roi_size: [600, 440]" + lens).record.size);
}

TEST(TaggedKeys, APairWithItsPoseInASection) {
  const std::string file = "mtxR: " + other_matrix + "\ndistR: " + tagged_terms + "\nmtxl: " + tagged_matrix +
                           "\ndistl: " + tagged_terms + "\nextrinsics: {R: [0, 0, 0], T: [-7, 0, 0]}";
  EXPECT_EQ(parsed(file).cameras[0].name, "l");
  EXPECT_EQ(second_camera_position(parsed(file)), (Vec3{7, 0, 0}));
}

}  // namespace
}  // namespace undistort::test
