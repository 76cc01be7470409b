#pragma once

#include <string>

#include "config/rig.h"
#include "tests/support/cameras.h"
#include "tests/support/files.h"

namespace undistort::test {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

inline Calibration parsed(const std::string& text) { return parse_calibration({{"cal", text}}); }

inline ChosenCamera chosen_from(const std::string& text, const GeometrySettings& settings = {}) {
  return Rig(parsed(text), settings).camera();
}

inline std::string refusal_of(const std::string& text, const GeometrySettings& settings = {}) {
  return refusal([&] { Rig(parsed(text), settings).eye({}); });
}

inline std::string replaced(std::string text, const std::string& old_part, const std::string& new_part) {
  EXPECT_THAT(text, HasSubstr(old_part));
  for (std::size_t at = 0; (at = text.find(old_part, at)) != std::string::npos; at += new_part.size()) {
    text.replace(at, old_part.size(), new_part);
  }
  return text;
}

inline const std::string plain_ros =
    "image_width: 640\n"
    "image_height: 480\n"
    "camera_matrix:\n  rows: 3\n  cols: 3\n  data: [400, 0, 325, 0, 410, 236, 0, 0, 1]\n"
    "distortion_model: plumb_bob\n"
    "distortion_coefficients:\n  rows: 1\n  cols: 5\n  data: [-0.2, 0.05, 0.002, -0.001, 0]\n";
inline const LensSpec plain_lens{"radtan", {-0.2, 0.05, 0.002, -0.001}};

// The file must describe vga_camera(lens).
inline void expect_vga_camera(const std::string& text, const LensSpec& lens = plain_lens,
                              const GeometrySettings& settings = {}) {
  SCOPED_TRACE(text);
  const Camera camera = chosen_from(text, settings).camera;
  EXPECT_EQ(camera.size(), (Size{640, 480}));
  for (const Vec3 ray : {Vec3{0, 0, 1}, Vec3{0.6, -0.35, 1}}) {
    EXPECT_THAT(camera.project(ray), is_near(vga_camera(lens).project(ray), 1e-9));
  }
}

// The second camera's centre, in the frame of the first.
inline Vec3 second_camera_position(const Calibration& calibration, std::size_t second = 1) {
  return (calibration.cameras.at(0).camera_from_rig.value() *
          inverse(calibration.cameras.at(second).camera_from_rig.value()))
      .translation;
}

inline void expect_second_camera_at(const std::string& text, Vec3 position) {
  EXPECT_LT(norm(second_camera_position(parsed(text)) - position), 1e-12) << text;
}

}  // namespace undistort::test
