#pragma once

#include <optional>
#include <span>

#include "config/calibration.h"
#include "config/document/field.h"
#include "config/formats/lens_label.h"

// Values that many formats share. Each function checks what it reads, and blames the field.

namespace undistort {

Size checked_size(const Field& blame, double width, double height);
// From [width, height], or from children with those names.
Size read_size(const Field& field);
// How far a principal point lies from the frame's middle, as a share of a side.
double offset_from_middle(Vec2 center, Size size);
// Real principal points stray this far; those of the next common resolution, further.
inline constexpr double usual_offset = 0.09;
inline constexpr std::string_view size_keys =
    "imagesize imgsize imsize resolution imageresolution cameraresolution framesize imagedimension size dim dim1 dims";
// The frame size under any of its usual names, in this field or the nearest one around it. Scripts list the sides in
// either order, which a principal point can settle; and a size that has that point near its middle is known by any
// name.
std::optional<Size> find_size(const Field& holder, std::optional<Vec2> center = {});
// The same, where the file must have one.
Size required_size(const Field& holder);

Affine2 checked_matrix(const Field& blame, double fx, double fy, double cx, double cy, double skew = 0);
Affine2 checked_matrix(const Field& blame, const Affine2& matrix);
// From fx, fy, cx, cy at the start of a list.
Affine2 checked_matrix(const Field& blame, std::span<const double> values);
// From children with these four names.
Affine2 read_named_matrix(const Field& holder, Keys names = {"fx", "fy", "cx", "cy"});
// Whether it holds nine numbers that read_matrix() takes, with a principal point in pixels.
bool is_camera_matrix(const Field& field);
// From the nine numbers of K.
Affine2 read_matrix(const Field& field);
// For formats whose first pixel's centre is (0.5, 0.5).
constexpr Affine2 with_integer_centers(const Affine2& matrix) {
  return {matrix.linear, matrix.offset - Vec2{0.5, 0.5}};
}

// For formats that give fx and cx as shares of the width, and fy and cy of the height, from the frame's corner.
constexpr Affine2 from_shares(const Affine2& matrix, Size size) {
  return with_integer_centers(camera_matrix(size.width, size.height, 0, 0) * matrix);
}

// From a polynomial in rising powers, without a constant, that gives pixels from the axis for an angle
// (radius_polynomial) or the angle for them (angle_polynomial).
void set_polynomial_lens(CameraRecord& camera, const Field& blame, const std::string& model,
                         std::span<const double> polynomial, const Affine2& pixel_from_sensor);
// From OCamCalib's direct polynomial, which is in pixels and looks along -z.
void set_scaramuzza_lens(CameraRecord& camera, const Field& blame, std::span<const double> polynomial,
                         const Affine2& pixel_from_sensor);

// The mode of a camera that shows only a window on its sensor.
CameraRecord windowed(CameraRecord camera, const std::string& name, Vec2 corner, Size size);

Vec3 read_vector(const Field& field);
// From nine numbers, or a Rodrigues vector.
Mat3 read_rotation(const Field& field);
Mat3 quaternion_rotation(double w, Vec3 axis);
// From a 4x4 or 3x4 matrix, or from children such as qx and tx.
Pose read_pose(const Field& field);
// Whether read_pose() takes it. A pose that is damaged need not stop the use of one camera.
bool is_pose(const Field& field);
// camera_from_rig, from a child whose name says which way it goes, such as T_cam_imu or T_BS.
std::optional<Pose> find_named_pose(const Field& holder);
bool is_rotation(const Mat3& matrix);

// From ROS's R, which may be null, and P. None if P is zero, or is not of the form K [I | t].
std::optional<DefinedView> read_defined_view(const Field* rectification, const Field& projection);

}  // namespace undistort
