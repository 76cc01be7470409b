#pragma once

#include "warp/lens/lens.h"

// Lenses with no coefficients. Views are made of them, and most models start from one.

namespace undistort {

// Where a plane that is in truth endless is taken to end: 89.994 degrees from a pinhole's axis.
inline constexpr double horizon_radius = 1e4;

// r = tan(theta).
struct PinholeLens final : LensOf<PinholeLens> {
  Vec2 project(Vec3 ray) const override { return ray.z > 0 ? Vec2{ray.x, ray.y} * (1 / ray.z) : no_point; }
  Vec3 unproject(Vec2 point) const override { return {point.x, point.y, 1}; }
  bool is_pinhole() const override { return true; }
};

// r = theta.
struct EquidistantLens final : LensOf<EquidistantLens> {
  Vec2 project(Vec3 ray) const override {
    const Vec2 across{ray.x, ray.y};
    const double r = norm(across);
    if (r == 0) return ray.z > 0 ? across : no_point;
    return across * (std::atan2(r, ray.z) / r);
  }
  Vec3 unproject(Vec2 point) const override {
    const double theta = norm(point);
    if (!(theta < std::numbers::pi)) return no_ray;
    const double scale = theta > 0 ? std::sin(theta) / theta : 1;
    return {point.x * scale, point.y * scale, std::cos(theta)};
  }
};

// r = 2 tan(theta / 2).
struct StereographicLens final : LensOf<StereographicLens> {
  Vec2 project(Vec3 ray) const override {
    const double depth = norm(ray) + ray.z;
    return depth > 0 ? Vec2{ray.x, ray.y} * (2 / depth) : no_point;
  }
  Vec3 unproject(Vec2 point) const override { return {point.x, point.y, 1 - dot(point, point) / 4}; }
};

// A view of exactly 360 or 180 degrees must not lose its outer pixels to rounding.
inline constexpr double half_turn_with_slack = std::numbers::pi + 1e-12;

// x = longitude, y = tan(latitude).
struct CylindricalLens final : LensOf<CylindricalLens> {
  Vec2 project(Vec3 ray) const override {
    const double r = norm(Vec2{ray.x, ray.z});
    return r > 0 ? Vec2{std::atan2(ray.x, ray.z), ray.y / r} : no_point;
  }
  Vec3 unproject(Vec2 point) const override {
    return std::abs(point.x) <= half_turn_with_slack ? Vec3{std::sin(point.x), point.y, std::cos(point.x)} : no_ray;
  }
};

// x = longitude, y = latitude.
struct EquirectangularLens final : LensOf<EquirectangularLens> {
  Vec2 project(Vec3 ray) const override {
    return {std::atan2(ray.x, ray.z), std::atan2(ray.y, norm(Vec2{ray.x, ray.z}))};
  }
  Vec3 unproject(Vec2 point) const override {
    if (!(std::abs(point.x) <= half_turn_with_slack && std::abs(2 * point.y) <= half_turn_with_slack)) return no_ray;
    const double r = std::cos(point.y);
    return {r * std::sin(point.x), std::sin(point.y), r * std::cos(point.x)};
  }
};

}  // namespace undistort
