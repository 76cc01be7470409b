#pragma once

#include <cmath>
#include <limits>
#include <numbers>

namespace undistort {

struct Vec2 {
  double x = 0;
  double y = 0;
  bool operator==(const Vec2&) const = default;
};

// As a ray in a camera's frame: x right, y down, z forward, of any length.
struct Vec3 {
  double x = 0;
  double y = 0;
  double z = 0;
  bool operator==(const Vec3&) const = default;
};

// "No answer" is NaN, which passes through any further arithmetic.
inline constexpr double no_value = std::numeric_limits<double>::quiet_NaN();
inline constexpr Vec2 no_point{no_value, no_value};
inline constexpr Vec3 no_ray{no_value, no_value, no_value};
inline bool is_finite(Vec2 p) { return std::isfinite(p.x + p.y); }
inline bool is_finite(Vec3 v) { return std::isfinite(v.x + v.y + v.z); }

constexpr double radians(double angle) { return angle * std::numbers::pi / 180; }
constexpr double degrees(double angle) { return angle * 180 / std::numbers::pi; }

constexpr Vec2 operator+(Vec2 a, Vec2 b) { return {a.x + b.x, a.y + b.y}; }
constexpr Vec2 operator-(Vec2 a, Vec2 b) { return {a.x - b.x, a.y - b.y}; }
constexpr Vec2 operator*(Vec2 a, double s) { return {a.x * s, a.y * s}; }
constexpr double dot(Vec2 a, Vec2 b) { return a.x * b.x + a.y * b.y; }
inline double norm(Vec2 a) { return std::sqrt(dot(a, a)); }

constexpr Vec3 operator+(Vec3 a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
constexpr Vec3 operator-(Vec3 a, Vec3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
constexpr Vec3 operator*(Vec3 a, double s) { return {a.x * s, a.y * s, a.z * s}; }
constexpr double dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
constexpr Vec3 cross(Vec3 a, Vec3 b) { return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x}; }
inline double norm(Vec3 a) { return std::sqrt(dot(a, a)); }
inline Vec3 normalized(Vec3 a) { return a * (1 / norm(a)); }
inline double angle_between(Vec3 a, Vec3 b) { return std::atan2(norm(cross(a, b)), dot(a, b)); }

// Matrices are given by their rows, and start as the identity.
struct Mat2 {
  Vec2 x{1, 0};
  Vec2 y{0, 1};
  bool operator==(const Mat2&) const = default;
};

constexpr Vec2 operator*(const Mat2& m, Vec2 v) { return {dot(m.x, v), dot(m.y, v)}; }
constexpr Mat2 operator*(const Mat2& a, const Mat2& b) {
  return {b.x * a.x.x + b.y * a.x.y, b.x * a.y.x + b.y * a.y.y};
}
constexpr double determinant(const Mat2& m) { return m.x.x * m.y.y - m.x.y * m.y.x; }
constexpr Mat2 inverse(const Mat2& m) {
  const double s = 1 / determinant(m);
  return {Vec2{m.y.y, -m.x.y} * s, Vec2{-m.y.x, m.x.x} * s};
}

struct Affine2 {
  Mat2 linear;
  Vec2 offset;
  bool operator==(const Affine2&) const = default;
};

constexpr Vec2 operator*(const Affine2& a, Vec2 p) { return a.linear * p + a.offset; }
constexpr Affine2 operator*(const Affine2& a, const Affine2& b) { return {a.linear * b.linear, a * b.offset}; }
constexpr Affine2 inverse(const Affine2& a) {
  const Mat2 linear = inverse(a.linear);
  return {linear, linear * a.offset * -1};
}

struct Mat3 {
  Vec3 x{1, 0, 0};
  Vec3 y{0, 1, 0};
  Vec3 z{0, 0, 1};
  bool operator==(const Mat3&) const = default;
};

constexpr Vec3 operator*(const Mat3& m, Vec3 v) { return {dot(m.x, v), dot(m.y, v), dot(m.z, v)}; }
constexpr Mat3 transposed(const Mat3& m) {
  return {{m.x.x, m.y.x, m.z.x}, {m.x.y, m.y.y, m.z.y}, {m.x.z, m.y.z, m.z.z}};
}
constexpr Mat3 operator*(const Mat3& a, const Mat3& b) {
  const Mat3 columns = transposed(b);
  return {columns * a.x, columns * a.y, columns * a.z};
}
constexpr double determinant(const Mat3& m) { return dot(m.x, cross(m.y, m.z)); }
constexpr Mat3 inverse(const Mat3& m) {
  const double s = 1 / determinant(m);
  return transposed({cross(m.y, m.z) * s, cross(m.z, m.x) * s, cross(m.x, m.y) * s});
}

// The right-handed rotation about a vector by its length (Rodrigues).
inline Mat3 rotation_about(Vec3 vector) {
  const double angle = norm(vector);
  if (angle == 0) return {};
  const Vec3 axis = vector * (1 / angle);
  const auto turned = [&](Vec3 v) {
    return v * std::cos(angle) + cross(axis, v) * std::sin(angle) + axis * (dot(axis, v) * (1 - std::cos(angle)));
  };
  return transposed({turned({1, 0, 0}), turned({0, 1, 0}), turned({0, 0, 1})});
}

// A rigid motion: p -> rotation p + translation.
struct Pose {
  Mat3 rotation;
  Vec3 translation;
};

constexpr Pose operator*(const Pose& a, const Pose& b) {
  return {a.rotation * b.rotation, a.rotation * b.translation + a.translation};
}
constexpr Pose inverse(const Pose& pose) {
  const Mat3 rotation = inverse(pose.rotation);
  return {rotation, rotation * pose.translation * -1};
}

}  // namespace undistort
