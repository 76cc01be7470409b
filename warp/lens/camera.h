#pragma once

#include <memory>
#include <utility>

#include "warp/lens/lens.h"
#include "warp/size.h"

namespace undistort {

// The camera matrix K, as pixel_from_plane.
constexpr Affine2 camera_matrix(double fx, double fy, double cx, double cy, double skew = 0) {
  return {{{fx, skew}, {0, fy}}, {cx, cy}};
}

constexpr Mat3 full_matrix(const Affine2& k) {
  return {{k.linear.x.x, k.linear.x.y, k.offset.x}, {k.linear.y.x, k.linear.y.y, k.offset.y}};
}

constexpr Vec2 frame_center(Size size) { return {(size.width - 1) / 2.0, (size.height - 1) / 2.0}; }

// Whether a position lies at least `margin` inside a frame's outer pixel centres.
constexpr bool is_inside(Vec2 p, Size size, double margin = 0) {
  return p.x >= margin && p.y >= margin && p.x <= size.width - 1 - margin && p.y <= size.height - 1 - margin;
}

// A lens on a sensor. Pixel centres are integers. Answers may lie outside the frame.
class Camera {
 public:
  Camera(LensSpec spec, const Affine2& matrix, Size size) : spec_(std::move(spec)), lens_(make_lens(spec_)) {
    set_sensor(matrix, size);
  }

  Vec2 project(Vec3 ray) const { return matrix_ * lens_->project(ray); }
  Vec3 unproject(Vec2 pixel) const { return lens_->unproject(plane_from_pixel_ * (pixel - matrix_.offset)); }

  void project_all(std::span<const Vec3> rays, std::span<Vec2> pixels) const {
    lens_->project_all(rays, pixels);
    const Affine2 matrix = matrix_;
    for (Vec2& p : pixels) p = matrix * p;
  }
  // Overwrites the pixels.
  void unproject_all(std::span<Vec2> pixels, std::span<Vec3> rays) const {
    const Mat2 linear = plane_from_pixel_;
    const Vec2 center = matrix_.offset;
    for (Vec2& p : pixels) p = linear * (p - center);
    lens_->unproject_all(pixels, rays);
  }

  const LensSpec& spec() const { return spec_; }
  const Lens& lens() const { return *lens_; }
  const Affine2& matrix() const { return matrix_; }
  Size size() const { return size_; }

  // Pixels for each radian at the axis, and where the axis lands. Not every model has them in its matrix.
  Vec2 focal_length() const {
    const Vec2 gain = lens_->central_gain();
    return {matrix_.linear.x.x * gain.x, matrix_.linear.y.y * gain.y};
  }
  Vec2 principal_point() const { return project({0, 0, 1}); }

  // The same lens on another sensor.
  Camera with_sensor(const Affine2& matrix, Size size) const {
    Camera camera = *this;
    camera.set_sensor(matrix, size);
    return camera;
  }
  // The camera whose pictures are this one's, resized or cropped.
  Camera reframed(const Affine2& new_from_old, Size size) const { return with_sensor(new_from_old * matrix_, size); }

 private:
  void set_sensor(const Affine2& matrix, Size size) {
    matrix_ = matrix;
    plane_from_pixel_ = inverse(matrix.linear);
    size_ = size;
  }

  LensSpec spec_;
  std::shared_ptr<const Lens> lens_;
  Affine2 matrix_;
  Mat2 plane_from_pixel_;
  Size size_;
};

}  // namespace undistort
