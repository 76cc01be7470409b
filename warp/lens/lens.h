#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "warp/vector.h"

namespace undistort {

// Between two radii, or two angles from the axis.
struct Annulus {
  double low = 0;
  double high = 0;
};

// Takes rays to the image plane, where the unit is the focal length, and back. A lens answers only within its domain:
// the rays around its axis up to where it folds back or its formula ends. It never changes, so threads may share it.
class Lens {
 public:
  virtual ~Lens() = default;

  virtual Vec2 project(Vec3 ray) const = 0;
  // A ray that projects to within 1e-11 of the point, or no_ray.
  virtual Vec3 unproject(Vec2 point) const = 0;
  // The same for many at once, which is several times faster.
  virtual void project_all(std::span<const Vec3> rays, std::span<Vec2> points) const = 0;
  virtual void unproject_all(std::span<const Vec2> points, std::span<Vec3> rays) const = 0;

  // Plane units for each radian at the axis, along x and y.
  virtual Vec2 central_gain() const { return {1, 1}; }
  virtual bool is_pinhole() const { return false; }
  // Angles from the axis between which a smooth curve stands in for a broken formula.
  virtual std::vector<Annulus> bridged_rings() const { return {}; }
};

// Gives a final class its loops, with its formula inlined.
template <class Model>
class LensOf : public Lens {
 public:
  [[gnu::flatten]] void project_all(std::span<const Vec3> rays, std::span<Vec2> points) const override {
    for (std::size_t i = 0; i < rays.size(); ++i) points[i] = static_cast<const Model*>(this)->project(rays[i]);
  }
  [[gnu::flatten]] void unproject_all(std::span<const Vec2> points, std::span<Vec3> rays) const override {
    for (std::size_t i = 0; i < points.size(); ++i) rays[i] = static_cast<const Model*>(this)->unproject(points[i]);
  }
};

// A lens as data. docs/calibration.md lists the models and the order of their coefficients.
struct LensSpec {
  std::string model = "pinhole";
  std::vector<double> coefficients;  // Those left out at the end are 0.
  double max_angle = 0;              // Radians from the axis past which the calibration disowns the lens; 0 if none.
  bool operator==(const LensSpec&) const = default;
};

// Throws UsageError for an unknown model or impossible coefficients.
std::shared_ptr<const Lens> make_lens(const LensSpec& spec);

bool is_lens_model(const std::string& model);
// The model and its coefficients in words: "radial-tangential (k1 = -0.3, k2 = 0.1)".
std::string describe(const LensSpec& spec);

}  // namespace undistort
