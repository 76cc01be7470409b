#pragma once

// Mappings in closed form, so that kernels are tested and timed apart from the lens models.

#include <cmath>
#include <functional>
#include <memory>
#include <numbers>
#include <vector>

#include "warp/mapping.h"

namespace undistort::test {

class FunctionMapping : public Mapping {
 public:
  FunctionMapping(Size source, Size output, std::function<Vec2(Vec2)> function, bool smooth = true)
      : source_(source), output_(output), function_(std::move(function)), smooth_(smooth) {}

  Size source_size() const override { return source_; }
  Size output_size() const override { return output_; }
  void source_from_output(std::span<const Vec2> output, std::span<Vec2> source) const override {
    for (std::size_t k = 0; k < output.size(); ++k) source[k] = function_(output[k]);
  }
  bool is_smooth_within(Vec2 /*low*/, Vec2 /*high*/) const override { return smooth_; }

 private:
  Size source_;
  Size output_;
  std::function<Vec2(Vec2)> function_;
  bool smooth_;
};

using MappingPtr = std::shared_ptr<const Mapping>;

inline Vec2 position_of(const Mapping& mapping, Vec2 output) {
  Vec2 source;
  mapping.source_from_output({&output, 1}, {&source, 1});
  return source;
}

// A map as other tools take it: x, y pairs for a plane that has one sample for each `step` pixels both ways.
inline std::vector<float> dense_positions(const Mapping& mapping, int step = 1) {
  std::vector<float> positions;
  for (int y = 0; y < mapping.output_size().height; y += step) {
    for (int x = 0; x < mapping.output_size().width; x += step) {
      const Vec2 p = position_of(mapping, {1.0 * x, 1.0 * y});
      positions.push_back(static_cast<float>(p.x / step));
      positions.push_back(static_cast<float>(p.y / step));
    }
  }
  return positions;
}

// `function` works from the frames' centres, in units of the source's width.
inline MappingPtr centred_mapping(Size source, Size output, const std::function<Vec2(Vec2)>& function,
                                  bool smooth = true) {
  return std::make_shared<FunctionMapping>(
      source, output,
      [=](Vec2 p) {
        const double unit = source.width;
        const Vec2 q = function({(p.x - (output.width - 1) / 2.0) / unit, (p.y - (output.height - 1) / 2.0) / unit});
        return Vec2{q.x * unit + (source.width - 1) / 2.0, q.y * unit + (source.height - 1) / 2.0};
      },
      smooth);
}

inline MappingPtr identity_mapping(Size size) {
  return std::make_shared<FunctionMapping>(size, size, [](Vec2 p) { return p; });
}

// Barrel distortion of a lens 78 degrees wide, seen at 0.92 of its focal length and rolled by `roll` degrees.
inline MappingPtr mild_lens(Size size, double roll = 0) {
  const double c = std::cos(roll * std::numbers::pi / 180);
  const double s = std::sin(roll * std::numbers::pi / 180);
  return centred_mapping(size, size, [=](Vec2 p) {
    constexpr double focal = 1900.0 / 3072;
    const Vec2 ray{(c * p.x - s * p.y) / (0.92 * focal), (s * p.x + c * p.y) / (0.92 * focal)};
    const double r2 = ray.x * ray.x + ray.y * ray.y;
    const double gain = focal * (1 + r2 * (-0.28 + r2 * (0.09 - r2 * 0.012)));
    return Vec2{ray.x * gain, ray.y * gain};
  });
}

// An equidistant fisheye 150 degrees wide, seen as a pinhole view of 130: the middle shrinks 1.6 times.
inline MappingPtr strong_fisheye(Size size) {
  return centred_mapping(size, size, [](Vec2 p) {
    constexpr double degree = std::numbers::pi / 180;
    const double radius = std::hypot(p.x, p.y) + 1e-12;
    const double gain = std::atan(2 * radius * std::tan(65 * degree)) / (150 * degree) / radius;
    return Vec2{p.x * gain, p.y * gain};
  });
}

// The whole source at another size.
inline MappingPtr scaling(Size source, Size output) {
  const Vec2 scale{1.0 * source.width / output.width, 1.0 * source.height / output.height};
  return std::make_shared<FunctionMapping>(source, output, [=](Vec2 p) {
    return Vec2{(p.x + 0.5) * scale.x - 0.5, (p.y + 0.5) * scale.y - 0.5};
  });
}

}  // namespace undistort::test
