#include "tests/config/fixtures.h"

namespace undistort::test {
namespace {

// Where pycolmap 4.2.1 projects the ray (0.6, -0.35, 1), with COLMAP's pixel centres.
TEST(ColmapFiles, EveryModelAgreesWithColmap) {
  const std::vector<std::pair<std::string, Vec2>> cameras{
      {"SIMPLE_PINHOLE 640 480 500 322 238", {622.000000000, 63.000000000}},
      {"PINHOLE 640 480 500 510 322 238", {622.000000000, 59.500000000}},
      {"SIMPLE_RADIAL 640 480 500 322 238 -0.1", {607.525000000, 71.443750000}},
      {"RADIAL 640 480 500 322 238 -0.1 0.03", {609.620256250, 70.221517188}},
      {"OPENCV 640 480 500 510 322 238 -0.1 0.03 0.002 -0.001", {608.599006250, 67.822197531}},
      {"OPENCV_FISHEYE 640 480 300 310 322 238 -0.04 0.01 -0.003 0.001", {477.195581658, 144.451552167}},
      {"FULL_OPENCV 640 480 500 510 322 238 0.4 0.03 0.002 -0.001 0.01 0.7 0.09 0.002", {586.138088817, 81.186443404}},
      {"FOV 640 480 300 310 322 238 0.9", {492.179655358, 135.419485520}},
      {"SIMPLE_RADIAL_FISHEYE 640 480 300 322 238 -0.04", {477.002587016, 147.581824240}},
      {"RADIAL_FISHEYE 640 480 300 322 238 -0.04 0.01", {477.216310433, 147.457152247}},
      {"THIN_PRISM_FISHEYE 640 480 300 310 322 238 -0.04 0.01 0.002 -0.001 -0.003 0.001 0.004 -0.005",
       {477.169800183, 144.324268069}},
      {"RAD_TAN_THIN_PRISM_FISHEYE 640 480 300 310 322 238 -0.04 0.01 -0.003 0.001 -0.0004 0.0001 0.002 -0.001 0.004 "
       "-0.002 -0.005 0.001",
       {478.178434791, 143.574485029}},
      {"SIMPLE_DIVISION 640 480 400 322 238 -0.2", {542.458046285, 109.399473000}},
      {"DIVISION 640 480 400 410 322 238 0.1", {574.853586092, 86.814626649}},
      {"SIMPLE_FISHEYE 640 480 300 322 238", {479.322014481, 146.228824886}},
      {"FISHEYE 640 480 300 310 322 238", {479.322014481, 143.169785716}},
      {"EUCM 640 480 300 310 322 238 0.6 1.1", {479.571177968, 143.019595503}},
      {"EQUIRECTANGULAR 640 480 640 480", {375.046678279, 195.451508046}},
  };
  for (const auto& [line, pixel] : cameras) {
    EXPECT_THAT(chosen_from("# Camera list\n7 " + line).camera.project({0.6, -0.35, 1}),
                is_near(pixel - Vec2{0.5, 0.5}, 1e-8))
        << line;
  }
}

TEST(ColmapFiles, Binary) {
  std::string bytes;
  const auto append = [&](auto... values) {
    (bytes.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
  };
  append(std::uint64_t{1}, 7, 4, std::uint64_t{640}, std::uint64_t{480}, 400.0, 410.0, 325.5, 236.5, -0.2, 0.05, 0.002,
         -0.001);
  expect_vga_camera(bytes);
  EXPECT_THAT(refusal_of(bytes.substr(0, 60)), HasSubstr("cut short"));
}

TEST(ColmapFiles, CamerasGoByIdThenByIndex) {
  const std::string file = "5 PINHOLE 640 480 500 500 320 240\n1 PINHOLE 640 480 100 100 320 240\n";
  EXPECT_THAT(refusal_of(file), AllOf(HasSubstr("--camera"), HasSubstr("5 (640x480, f = 500), 1 (640x480, f = 100)")));
  EXPECT_EQ(chosen_from(file, {.camera = "1"}).record.name, "1");
  EXPECT_EQ(chosen_from(file, {.camera = "0"}).record.name, "5");
  EXPECT_THAT(refusal_of(file, {.camera = "2"}), HasSubstr("none of its cameras"));
  EXPECT_EQ(chosen_from(replaced(file, "100 100", "500 500")).record.name, "5");
  EXPECT_THAT(refusal_of(replaced(file, " 100 100", " 100")), HasSubstr("camera 1: expected 6 numbers"));
}

}  // namespace
}  // namespace undistort::test
