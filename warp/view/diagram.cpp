#include "warp/view/diagram.h"

#include "warp/thread_pool.h"
#include "warp/view/reframing.h"

namespace undistort {

Frame draw_diagram(const Eye& eye) {
  constexpr Vec3 kept_color{255, 255, 255};
  constexpr Vec3 lost_color{190, 190, 190};
  constexpr Vec3 invalid_color{200, 70, 60};
  constexpr Vec3 line_color{30, 80, 190};

  const Size source = eye.source.size();
  const double scale = std::min(1.0, 1280.0 / std::max(source.width, source.height));
  const auto scaled = [&](int side) { return std::max(1, static_cast<int>(std::lround(side * scale))); };
  const Size size{scaled(source.width), scaled(source.height)};
  const Camera camera = eye.source.reframed(stretching(source, size), size);
  const Camera& view = eye.view.camera;
  const Mat3 view_from_source = inverse(eye.view.source_from_view);
  const double cells_per_pixel = 16.0 / view.size().width;

  Frame picture = make_frame({&pixel_layout("rgb24"), size});
  ThreadPool().for_each(size.height, [&](int y) {
    const auto output_at = [&](Vec3 ray) { return view.project(view_from_source * ray); };
    std::uint8_t* pixel = picture.view.planes[0].row(y);
    for (int x = 0; x < size.width; ++x) {
      const Vec3 ray = camera.unproject({1.0 * x, 1.0 * y});
      const Vec2 output = output_at(ray);
      Vec3 color = !is_finite(ray) ? invalid_color : is_inside(output, view.size(), -0.5) ? kept_color : lost_color;

      // The grid's slope turns a distance in cells into one in pixels, which keeps the lines of one width.
      const Vec2 cell = (output - view.matrix().offset) * cells_per_pixel;
      const Vec2 by_x = (output_at(camera.unproject({x + 1.0, 1.0 * y})) - output) * cells_per_pixel;
      const Vec2 by_y = (output_at(camera.unproject({1.0 * x, y + 1.0})) - output) * cells_per_pixel;
      const auto ink = [](double position, Vec2 slope) {
        constexpr double densest = 0.15;  // Closer lines would run together.
        return norm(slope) < densest ? std::fmax(0.0, 1 - std::abs(position - std::round(position)) / norm(slope)) : 0;
      };
      color = color + (line_color - color) * std::max(ink(cell.x, {by_x.x, by_y.x}), ink(cell.y, {by_x.y, by_y.y}));
      for (const double channel : {color.x, color.y, color.z}) *pixel++ = static_cast<std::uint8_t>(channel);
    }
  });
  return picture;
}

}  // namespace undistort
