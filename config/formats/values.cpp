#include "config/formats/values.h"

#include <algorithm>
#include <utility>

#include "config/document/text.h"
#include "warp/error.h"

namespace undistort {
namespace {

Mat3 matrix_of_rows(const std::vector<double>& v, std::size_t stride) {
  const auto row = [&](std::size_t i) { return Vec3{v[i * stride], v[i * stride + 1], v[i * stride + 2]}; };
  return {row(0), row(1), row(2)};
}

bool is_upper_triangle(const Mat3& k) { return std::abs(k.y.x) < 1e-6 && norm(k.z - Vec3{0, 0, 1}) < 1e-6; }

std::optional<Size> find_named_sides(const Field& holder) {
  for (const std::string prefix : {"image", "img", "frame", "camera", "cam", "calib", "resolution", ""}) {
    for (const auto& [across, down] :
         {std::pair{"width", "height"}, {"widthpx", "heightpx"}, {"w", "h"}, {"cols", "rows"}}) {
      if (prefix.empty() && holder.find("data") != nullptr && across == std::string_view("cols"))
        continue;  // A matrix.
      const Field* width = holder.find(prefix + across);
      const Field* height = holder.find(prefix + down);
      if (width != nullptr && height != nullptr) {
        return Size{checked_size(*width, width->number(), 1).width, checked_size(*height, 1, height->number()).height};
      }
    }
  }
  return std::nullopt;
}

// Scripts list the sides in either order.
Size in_likely_order(Size size, std::optional<Vec2> center) {
  const Size swapped{size.height, size.width};
  const bool is_swapped = center && offset_from_middle(*center, swapped) <= usual_offset &&
                          offset_from_middle(*center, size) > usual_offset;
  return is_swapped ? swapped : size;
}

// From [w, h], [h, w, channels] or "WxH"; none if the field holds anything else.
std::optional<Size> sides_in(const Field& field) {
  std::string text = field.text();
  if (field.children().empty())
    std::ranges::replace_if(
        text, [](char c) { return c == 'x' || c == 'X' || c == ','; }, ' ');
  try {
    if (const std::optional<Size> named = find_named_sides(field)) return named;
    Field words;
    words.set_text(text);
    const Field& list = field.children().empty() ? words : field;
    if (list.count() != 2 && list.count() != 3) return std::nullopt;
    const std::vector<double> sides = list.numbers();
    return list.count() == 2 ? checked_size(field, sides[0], sides[1]) : checked_size(field, sides[1], sides[0]);
  } catch (const UsageError&) {
    return std::nullopt;  // Such as a sensor's size in millimetres.
  }
}

std::optional<Size> find_usual_size(const Field& holder, std::optional<Vec2> center) {
  if (const std::optional<Size> size = find_named_sides(holder)) return size;
  for (const std::string_view key : split(size_keys)) {
    if (const Field* sides = holder.find(key); sides != nullptr && sides->count() == 2)
      return in_likely_order(read_size(*sides), center);
  }
  // NumPy's order: rows, columns and perhaps channels.
  if (const Field* shape = holder.find({"imageshape", "imgshape", "frameshape"}); shape && shape->count() >= 2) {
    const std::vector<double> sides = shape->numbers();
    return in_likely_order(checked_size(*shape, sides[1], sides[0]), center);
  }
  return std::nullopt;
}

// The key of the height that goes with a width's key; empty if it is not a width's.
std::string key_of_height(const Field& width) {
  std::string key = width.key();
  const std::vector<std::string> words = name_words(width.name());
  if (const std::size_t at = key.find("width"); at != std::string::npos && std::ranges::count(words, "width") > 0)
    return key.replace(at, 5, "height");
  if (key.ends_with('w')) return key.replace(key.size() - 1, 1, "h");
  if (key == "nx" || (key.ends_with('x') && has_any(key, "size res"))) return key.replace(key.size() - 1, 1, "y");
  return {};
}

// Under a name such as video_width or calib_image_size, or in a section such as `image`. Boards, sensors and windows
// have sizes too, so it must be the only one that has the principal point near its middle.
std::optional<Size> find_unusual_size(const Field& holder, Vec2 center) {
  constexpr std::size_t most_settings = 500;
  if (holder.children().size() > most_settings) return std::nullopt;
  std::optional<Size> found;
  for (const auto& child : holder.children()) {
    const std::string& key = child->key();
    if (key.empty() ||
        has_any(key, "new out roi crop rect undist valid win view display screen board pattern target max min"))
      continue;
    std::optional<Size> size;
    const std::string height_key = key_of_height(*child);
    if (const Field* height = height_key.empty() ? nullptr : holder.find(height_key)) {
      Field both;
      both.set_text(child->text() + " " + height->text());
      size = sides_in(both);
    } else if (has_any(key, "size resolution shape dim") ||
               is_among(key, "res wh hw image img frame video camera sensor meta metadata info settings")) {
      size = sides_in(*child);
      if (size) size = in_likely_order(*size, center);
      for (std::size_t i = 0; !size && i < child->children().size() && i < most_settings; ++i) {
        if (is_among(child->children()[i]->key(), size_keys)) size = sides_in(*child->children()[i]);
      }
    }
    if (!size || offset_from_middle(center, *size) > 2 * usual_offset) continue;
    if (found && found != size) return std::nullopt;
    found = size;
  }
  return found;
}

// `unit_matrix` is the sensor's, for a lens whose focal length is one pixel.
void set_scaled_matrix(CameraRecord& camera, const Field& blame, const Affine2& unit_matrix, double focal) {
  camera.matrix = unit_matrix * camera_matrix(focal, focal, 0, 0);
  const Mat2& k = camera.matrix.linear;
  checked_matrix(blame, k.x.x, k.y.y, camera.matrix.offset.x, camera.matrix.offset.y,
                 2 * (std::abs(k.x.y) + std::abs(k.y.x)));
}

}  // namespace

Size checked_size(const Field& blame, double width, double height) {
  // A calibration may be for a larger picture than the frames that it is scaled to.
  for (const double side : {width, height}) {
    if (side < 1 || side > 2 * max_frame_side || side != std::floor(side)) {
      blame.fail("a side of the picture must be a whole number from 1 to " + std::to_string(2 * max_frame_side));
    }
  }
  return {static_cast<int>(width), static_cast<int>(height)};
}

Size read_size(const Field& field) {
  if (const std::optional<Size> size = find_named_sides(field)) return *size;
  const std::vector<double> sides = field.numbers(2);
  return checked_size(field, sides[0], sides[1]);
}

double offset_from_middle(Vec2 center, Size size) {
  const Vec2 offset = center - frame_center(size);
  return std::max(std::abs(offset.x) / size.width, std::abs(offset.y) / size.height);
}

std::optional<Size> find_size(const Field& holder, std::optional<Vec2> center) {
  for (const Field* level = &holder; level != nullptr; level = level->parent()) {
    if (const std::optional<Size> size = find_usual_size(*level, center)) return size;
    if (const std::optional<Size> size = center ? find_unusual_size(*level, *center) : std::nullopt) return size;
  }
  return std::nullopt;
}

Size required_size(const Field& holder) {
  const std::optional<Size> size = find_size(holder);
  if (!size) holder.fail("width and height are missing");
  return *size;
}

Affine2 checked_matrix(const Field& blame, double fx, double fy, double cx, double cy, double skew) {
  if (fx == 0) blame.fail("the focal length is 0: the camera has not been calibrated");
  if (!(std::min(fx, fy) >= 1e-3 && std::max(fx, fy) <= 1e8))
    blame.fail("focal lengths must be positive, and in pixels");
  if (fx > 100 * fy || fy > 100 * fx || std::abs(skew) > fx) blame.fail("no sensor has pixels of this shape");
  if (!(std::abs(cx) <= 1e6 && std::abs(cy) <= 1e6)) blame.fail("the principal point is impossibly far out");
  return camera_matrix(fx, fy, cx, cy, skew);
}

Affine2 checked_matrix(const Field& blame, const Affine2& matrix) {
  return checked_matrix(blame, matrix.linear.x.x, matrix.linear.y.y, matrix.offset.x, matrix.offset.y,
                        matrix.linear.x.y);
}

Affine2 checked_matrix(const Field& blame, std::span<const double> values) {
  return checked_matrix(blame, values[0], values[1], values[2], values[3]);
}

Affine2 read_named_matrix(const Field& holder, Keys names) {
  std::vector<double> values;
  for (const std::string_view name : names) {
    values.push_back(values.size() < 2 ? holder.at(name).positive_number() : holder.at(name).number());
  }
  return checked_matrix(holder.at(*names.begin()), values);
}

bool is_camera_matrix(const Field& field) {
  try {
    return field.count() == 9 && read_matrix(field).offset.x >= 1;
  } catch (const UsageError&) {
    return false;  // Nine other values, such as a rotation.
  }
}

Affine2 read_matrix(const Field& field) {
  const Mat3 k = matrix_of_rows(field.numbers(9), 3);
  const Affine2 matrix = checked_matrix(field, k.x.x, k.y.y, k.x.z, k.y.z, k.x.y);
  if (!is_upper_triangle(k)) field.fail("a camera matrix reads fx s cx, 0 fy cy, 0 0 1, row by row");
  return matrix;
}

void set_polynomial_lens(CameraRecord& camera, const Field& blame, const std::string& model,
                         std::span<const double> polynomial, const Affine2& pixel_from_sensor) {
  if (polynomial.empty() || !(polynomial[0] > 0)) blame.fail("the polynomial's linear term must be positive");
  const bool gives_angle = model == "angle_polynomial";
  const double focal = gives_angle ? 1 / polynomial[0] : polynomial[0];
  set_scaled_matrix(camera, blame, pixel_from_sensor, focal);
  camera.lens = {model};
  double scale = 1 / polynomial[0];
  for (const double coefficient : polynomial.subspan(1)) {
    if (gives_angle) scale *= focal;
    camera.lens.coefficients.push_back(coefficient * scale);
  }
}

void set_scaramuzza_lens(CameraRecord& camera, const Field& blame, std::span<const double> polynomial,
                         const Affine2& pixel_from_sensor) {
  const double focal = std::abs(polynomial[0]);
  set_scaled_matrix(camera, blame, pixel_from_sensor, focal);
  camera.lens = {"scaramuzza"};
  double scale = 1 / polynomial[0];
  for (const double coefficient : polynomial) {
    camera.lens.coefficients.push_back(coefficient * scale);
    scale *= focal;
  }
}

CameraRecord windowed(CameraRecord camera, const std::string& name, Vec2 corner, Size size) {
  camera.name = name;
  camera.matrix.offset = camera.matrix.offset - corner;
  camera.size = size;
  return camera;
}

Vec3 read_vector(const Field& field) {
  const std::vector<double> v = field.numbers(3);
  return {v[0], v[1], v[2]};
}

bool is_rotation(const Mat3& matrix) {
  // Some files round to three decimals.
  const Mat3 square = matrix * transposed(matrix);
  const Mat3 identity;
  return determinant(matrix) > 0 &&
         norm(square.x - identity.x) + norm(square.y - identity.y) + norm(square.z - identity.z) < 0.02;
}

Mat3 read_rotation(const Field& field) {
  return field.count() == 3 ? rotation_about(read_vector(field)) : matrix_of_rows(field.numbers(9), 3);
}

Mat3 quaternion_rotation(double w, Vec3 axis) {
  const double sine = norm(axis);
  return rotation_about(sine > 0 ? axis * (2 * std::atan2(sine, w) / sine) : axis);
}

bool is_pose(const Field& field) {
  try {
    read_pose(field);
    return true;
  } catch (const UsageError&) {
    return false;
  }
}

std::optional<Pose> find_named_pose(const Field& holder) {
  if (const Field* pose = holder.find_among("tcamimu tcambody imutocamera camtref"); pose && is_pose(*pose))
    return read_pose(*pose);
  if (const Field* pose = holder.find_among("tbs tsc tbc timucam tbodycam"); pose && is_pose(*pose))
    return inverse(read_pose(*pose));
  return std::nullopt;
}

Pose read_pose(const Field& field) {
  if (const Field* real_part = field.find("qw")) {
    const auto vector = [&](const std::string& letter) {
      return Vec3{field.at(letter + "x").number(), field.at(letter + "y").number(), field.at(letter + "z").number()};
    };
    return {quaternion_rotation(real_part->number(), vector("q")), vector(field.find("tx") != nullptr ? "t" : "p")};
  }
  const std::vector<double> v = field.numbers(field.count() == 12 ? 12 : 16);
  return {matrix_of_rows(v, 4), {v[3], v[7], v[11]}};
}

std::optional<DefinedView> read_defined_view(const Field* rectification, const Field& projection) {
  const bool is_square = projection.count() == 9;
  const std::vector<double> p = projection.numbers(is_square ? 9 : 12);
  const Mat3 k = matrix_of_rows(p, is_square ? 3 : 4);
  if (k.x.x == 0 || !is_upper_triangle(k)) return std::nullopt;

  DefinedView view{checked_matrix(projection, k.x.x, k.y.y, k.x.z, k.y.z, k.x.y)};
  if (!is_square) view.translation = inverse(k) * Vec3{p[3], p[7], p[11]};
  if (rectification != nullptr) {
    const Mat3 rotation = read_rotation(*rectification);
    if (rotation == Mat3{{}, {}, {}}) return view;  // A message whose R was never filled in.
    if (!is_rotation(rotation)) rectification->fail("not a rotation");
    view.source_from_view = inverse(rotation);
  }
  return view;
}

}  // namespace undistort
