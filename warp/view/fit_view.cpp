#include "warp/view/fit_view.h"

#include "warp/error.h"
#include "warp/lens/solve.h"
#include "warp/view/coverage.h"
#include "warp/view/reframing.h"
#include "warp/view/strip.h"

namespace undistort {
namespace {

// How far from the axis a ray on the horizon lands when it is half this many degrees to the side.
double half_width_on_plane(const Lens& lens, double fov) {
  return lens.project({std::sin(radians(fov / 2)), 0, std::cos(radians(fov / 2))}).x;
}

// Zooming out by 2 halves the focal length.
Camera zoomed_out(const Camera& camera, double zoom) {
  const Affine2& k = camera.matrix();
  return camera.with_sensor({{k.linear.x * (1 / zoom), k.linear.y * (1 / zoom)}, k.offset}, camera.size());
}

// Pinhole and stereographic pictures grow without bound, so fitted views stop while they are still of use.
double widest_zoom(const Camera& camera, Projection projection) {
  const bool is_flat = projection == Projection::pinhole;
  const double fov = is_flat ? 120 : projection == Projection::stereographic ? 270 : 360;
  const Vec2 half = frame_center(camera.size());
  const Vec2 focal = camera.focal_length();
  const double extent = is_flat && half.y > half.x ? half.y / focal.y : std::max(half.x, 0.5) / focal.x;
  return half_width_on_plane(camera.lens(), fov) / extent;
}

// The widest zoom, up to `zoom`, that leaves no fill. Within its domain a lens keeps insides inside, so only the
// border needs checking.
double zoom_without_fill(const Eye& eye, double zoom) {
  const Size source = eye.source.size();
  const Vec2 center = eye.view.camera.matrix().offset;
  const auto has_picture = [&](Vec2 pixel, double z) {
    constexpr double rounding = -1e-9;
    return is_inside(eye.source_from_output(center + (pixel - center) * z), source, rounding);
  };
  if (!has_picture(center, 1)) {
    throw UsageError(
        "the view's centre lies outside the picture, so no view is free of fill; use --view full or --fov");
  }
  const auto narrow_for = [&](const std::vector<Vec2>& pixels) {
    for (bool narrowed = true; narrowed;) {
      narrowed = false;
      for (const Vec2 pixel : pixels) {
        if (has_picture(pixel, zoom)) continue;
        zoom = last_where(
                   0, zoom, [&](double z) { return has_picture(pixel, z); }, 32) *
               (1 - 1e-7);
        narrowed = true;
      }
    }
  };

  // A few pixels come close to the answer, and more come closer. Every pixel is checked where those nearly fail.
  const Size size = eye.view.camera.size();
  const int stride = 1 + (size.width + size.height) / 256;
  const std::vector<Vec2> samples = border_pixels(size, stride);
  narrow_for(border_pixels(size, 16 * stride));
  narrow_for(samples);
  std::vector<Vec2> doubtful;
  for (const Vec2 sample : samples) {
    if (has_picture(sample, zoom * 1.002)) continue;
    for (int step = -stride; step <= stride; ++step) {
      for (const Vec2 pixel : {sample + Vec2{1.0 * step, 0}, sample + Vec2{0, 1.0 * step}}) {
        if (is_inside(pixel, size) && !is_inside(pixel, size, 1)) doubtful.push_back(pixel);
      }
    }
  }
  narrow_for(doubtful);
  return zoom;
}

// The narrowest zoom that shows all the valid picture; infinite if the projection cannot.
double zoom_with_everything(const Eye& eye) {
  const Vec2 center = eye.view.camera.matrix().offset;
  const Vec2 last = frame_center(eye.view.camera.size()) * 2;
  const Mat3 view_from_source = inverse(eye.view.source_from_view);
  double zoom = 0;
  for (const Vec3 ray : picture_outline(eye.source)) {
    const Vec2 offset = eye.view.camera.project(view_from_source * ray) - center;
    if (!is_finite(offset)) return std::numeric_limits<double>::infinity();
    zoom = std::max({zoom, -offset.x / center.x, offset.x / (last.x - center.x), -offset.y / center.y,
                     offset.y / (last.y - center.y)});
  }
  return zoom > 0 ? zoom * (1 + 1e-5) : 1;  // The outline is only sampled.
}

Camera with_fov(const Camera& camera, double fov) {
  const Vec2 center = frame_center(camera.size());
  const bool is_endless = camera.lens().is_pinhole() || camera.spec().model == "stereographic";
  const int limit = camera.lens().is_pinhole() ? 180 : 360;
  if (!(fov >= 0.01 && (is_endless ? fov < limit : fov <= limit))) {
    throw UsageError("--fov must lie between 0.01 and " + std::to_string(limit) + " degrees for this --projection");
  }
  const double fx = std::max(center.x, 0.5) / half_width_on_plane(camera.lens(), fov);
  const Vec2 focal = camera.focal_length();
  return camera.with_sensor(camera_matrix(fx, fx * (focal.y / focal.x), center.x, center.y), camera.size());
}

// Keeps the width of the view and the shape of its pixels.
Camera resized(const Camera& camera, Size size) {
  const Size old = camera.size();
  if (size == old) return camera;
  return camera.reframed(scaling(old, size, Vec2{1, 1} * size_ratio(old, size).x), size);
}

// The first source's own focal length, at the sources' mean principal point.
Camera natural_camera(std::span<const Stance> stances, const ViewOptions& options) {
  const Camera& first = stances.front().source;
  const Size size = options.size.value_or(first.size());
  const Vec2 focal = first.focal_length() * size_ratio(first.size(), size).x;
  Vec2 center;
  for (const Stance& stance : stances) {
    center = center + stretching(stance.source.size(), size) * stance.source.principal_point();
  }
  center = center * (1.0 / static_cast<double>(stances.size()));
  const std::string model(projection_names.at(static_cast<std::size_t>(options.projection)));
  return {{model}, camera_matrix(focal.x, focal.y, center.x, center.y), size};
}

View redirected(View view, Direction direction) {
  const Mat3 turn = old_from_new(direction);
  view.source_from_view = view.source_from_view * turn;
  view.translation = transposed(turn) * view.translation;
  return view;
}

// A picture with no distortion is its own widest view, even past 120 degrees.
bool is_already_the_view(const Eye& eye) {
  const Camera& view = eye.view.camera;
  return eye.source.lens().is_pinhole() && view.lens().is_pinhole() && eye.source.matrix() == view.matrix() &&
         eye.source.size() == view.size() && eye.view.source_from_view == Mat3{};
}

// A strip takes the place of a view about the principal point where that would show little. The choice does not depend
// on --size, so that --inverse, which is given the strip's size, comes to the same one.
std::optional<Camera> better_strip(const Stance& stance, const ViewOptions& options) {
  constexpr double little = 0.1;
  const Camera natural = natural_camera({&stance, 1}, {.projection = options.projection});
  Eye eye{stance.source, redirected({natural, stance.source_from_view}, options.direction)};
  std::optional<Camera> strip = strip_camera(eye, options.size);
  if (!strip || !is_inside(eye.source_from_output(natural.matrix().offset), eye.source.size())) return strip;
  eye.view.camera = zoomed_out(natural, zoom_without_fill(eye, widest_zoom(natural, options.projection)));
  return coverage(eye, 24).kept < little ? strip : std::nullopt;
}

}  // namespace

Mat3 old_from_new(Direction direction) {
  return rotation_about({0, radians(direction.yaw), 0}) * rotation_about({radians(direction.pitch), 0, 0}) *
         rotation_about({0, 0, radians(direction.roll)});
}

std::vector<Eye> fit_view(std::span<const Stance> stances, const ViewOptions& options) {
  Camera camera = natural_camera(stances, options);
  std::vector<Eye> eyes;
  for (const Stance& stance : stances) {
    eyes.push_back(
        {stance.source, redirected({camera, stance.source_from_view, stance.translation}, options.direction)});
  }

  const bool is_crop = options.framing == Framing::automatic || options.framing == Framing::crop;
  if (options.fov) {
    camera = with_fov(camera, *options.fov);
  } else if (const auto strip = is_crop && stances.size() == 1 ? better_strip(stances[0], options) : std::nullopt) {
    camera = *strip;
  } else if (options.framing != Framing::same && !std::all_of(eyes.begin(), eyes.end(), is_already_the_view)) {
    const bool is_full = options.framing == Framing::full;
    const double widest = widest_zoom(camera, options.projection);
    double zoom = is_full ? 0 : widest;
    for (const Eye& eye : eyes)
      zoom = is_full ? std::max(zoom, zoom_with_everything(eye)) : zoom_without_fill(eye, zoom);
    if (!(zoom > 1e-3)) throw UsageError("the lens is valid on no more than a speck of the picture");
    camera = zoomed_out(camera, std::min(zoom, widest));
  }
  for (Eye& eye : eyes) eye.view.camera = camera;
  return eyes;
}

View adjust_view(View view, const ViewOptions& options) {
  if (options.size) view.camera = resized(view.camera, *options.size);
  if (options.fov) view.camera = with_fov(view.camera, *options.fov);
  return redirected(view, options.direction);
}

}  // namespace undistort
