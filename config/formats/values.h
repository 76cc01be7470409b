#pragma once

#include <optional>
#include <span>

#include "config/calibration.h"
#include "config/document/field.h"

// Values that many formats share. Each function checks what it reads, and blames the field.

namespace undistort {

Size checked_size(const Field& blame, double width, double height);
// From [width, height], or from children with those names.
Size read_size(const Field& field);
// How far a principal point lies from the frame's middle, as a share of a side.
double offset_from_middle(Vec2 center, Size size);
// Real principal points stray this far; those of the next common resolution, further.
inline constexpr double usual_offset = 0.09;
// The frame size under any of its usual names, in this field or the nearest one around it.
// With a tag such as "left", `left_width` comes first. Scripts list the sides in either order, which a principal point
// can settle.
std::optional<Size> find_size(const Field& holder, const std::string& tag = "", std::optional<Vec2> center = {});

Affine2 checked_matrix(const Field& blame, double fx, double fy, double cx, double cy, double skew = 0);
// From fx, fy, cx, cy at the start of a list.
Affine2 checked_matrix(const Field& blame, std::span<const double> values);
// From children with these four names.
Affine2 read_named_matrix(const Field& holder, Keys names = {"fx", "fy", "cx", "cy"});
// From the nine numbers of K.
Affine2 read_matrix(const Field& field);
// For formats whose first pixel's centre is (0.5, 0.5).
constexpr Affine2 with_integer_centers(const Affine2& matrix) {
  return {matrix.linear, matrix.offset - Vec2{0.5, 0.5}};
}

// From OCamCalib's direct polynomial, which is in pixels and looks along -z.
void set_scaramuzza_lens(CameraRecord& camera, const Field& blame, std::span<const double> polynomial,
                         const Affine2& pixel_from_sensor);

Vec3 read_vector(const Field& field);
// From nine numbers, or a Rodrigues vector.
Mat3 read_rotation(const Field& field);
// From a 4x4 or 3x4 matrix.
Pose read_pose(const Field& field);
bool is_rotation(const Mat3& matrix);

// From ROS's R, which may be null, and P. None if P is zero, or is not of the form K [I | t].
std::optional<DefinedView> read_defined_view(const Field* rectification, const Field& projection);

// The lens model that a label such as `rational_polynomial` or `kb4` stands for: empty for plumb_bob, which fisheyes
// carry too, and none for an unknown label.
std::optional<std::string> model_for_label(const Field& label);
[[noreturn]] void fail_unknown_model(const Field& label);

}  // namespace undistort
