#include "config/formats/values.h"

#include <algorithm>
#include <map>
#include <utility>

#include "config/document/text.h"

namespace undistort {
namespace {

Mat3 matrix_of_rows(const std::vector<double>& v, std::size_t stride) {
  const auto row = [&](std::size_t i) { return Vec3{v[i * stride], v[i * stride + 1], v[i * stride + 2]}; };
  return {row(0), row(1), row(2)};
}

bool is_camera_matrix(const Mat3& k) { return std::abs(k.y.x) < 1e-6 && norm(k.z - Vec3{0, 0, 1}) < 1e-6; }

std::optional<Size> find_named_sides(const Field& holder, const char* tag = "") {
  for (const std::string prefix :
       {*tag != 0 ? tag : "image", "image", "img", "frame", "camera", "cam", "calib", "resolution", ""}) {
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

std::optional<Size> find_size(const Field& holder, const std::string& tag, std::optional<Vec2> center) {
  if (const std::optional<Size> size = find_named_sides(holder, tag.c_str())) return size;
  const auto in_order = [&](Size size) {
    const Size swapped{size.height, size.width};
    const bool is_swapped = center && offset_from_middle(*center, swapped) <= usual_offset &&
                            offset_from_middle(*center, size) > usual_offset;
    return is_swapped ? swapped : size;
  };
  for (const char* key : {"imagesize", "imgsize", "imsize", "resolution", "imageresolution", "cameraresolution",
                          "framesize", "imagedimension", "size", "dim", "dim1", "dims"}) {
    if (const Field* sides = holder.find(key); sides != nullptr && sides->count() == 2)
      return in_order(read_size(*sides));
  }
  // NumPy's order: rows, columns and perhaps channels.
  if (const Field* shape = holder.find({"imageshape", "imgshape", "frameshape"}); shape && shape->count() >= 2) {
    const std::vector<double> sides = shape->numbers();
    return in_order(checked_size(*shape, sides[1], sides[0]));
  }
  return holder.parent() != nullptr ? find_size(*holder.parent(), "", center) : std::nullopt;
}

Affine2 checked_matrix(const Field& blame, double fx, double fy, double cx, double cy, double skew) {
  if (fx == 0) blame.fail("the focal length is 0: the camera has not been calibrated");
  if (!(std::min(fx, fy) >= 1e-3 && std::max(fx, fy) <= 1e8))
    blame.fail("focal lengths must be positive, and in pixels");
  if (fx > 100 * fy || fy > 100 * fx || std::abs(skew) > fx) blame.fail("no sensor has pixels of this shape");
  if (!(std::abs(cx) <= 1e6 && std::abs(cy) <= 1e6)) blame.fail("the principal point is impossibly far out");
  return camera_matrix(fx, fy, cx, cy, skew);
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

Affine2 read_matrix(const Field& field) {
  const Mat3 k = matrix_of_rows(field.numbers(9), 3);
  const Affine2 matrix = checked_matrix(field, k.x.x, k.y.y, k.x.z, k.y.z, k.x.y);
  if (!is_camera_matrix(k)) field.fail("a camera matrix reads fx s cx, 0 fy cy, 0 0 1, row by row");
  return matrix;
}

void set_scaramuzza_lens(CameraRecord& camera, const Field& blame, std::span<const double> polynomial,
                         const Affine2& pixel_from_sensor) {
  const double focal = std::abs(polynomial[0]);
  camera.matrix = pixel_from_sensor * camera_matrix(focal, focal, 0, 0);
  const Mat2& k = camera.matrix.linear;
  checked_matrix(blame, k.x.x, k.y.y, camera.matrix.offset.x, camera.matrix.offset.y,
                 2 * (std::abs(k.x.y) + std::abs(k.y.x)));
  camera.lens = {"scaramuzza"};
  double scale = 1 / polynomial[0];
  for (const double coefficient : polynomial) {
    camera.lens.coefficients.push_back(coefficient * scale);
    scale *= focal;
  }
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

Pose read_pose(const Field& field) {
  const std::vector<double> v = field.numbers(field.count() == 12 ? 12 : 16);
  return {matrix_of_rows(v, 4), {v[3], v[7], v[11]}};
}

std::optional<DefinedView> read_defined_view(const Field* rectification, const Field& projection) {
  const bool is_square = projection.count() == 9;
  const std::vector<double> p = projection.numbers(is_square ? 9 : 12);
  const Mat3 k = matrix_of_rows(p, is_square ? 3 : 4);
  if (k.x.x == 0 || !is_camera_matrix(k)) return std::nullopt;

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

std::optional<std::string> model_for_label(const Field& label) {
  static const std::map<std::string, std::vector<std::string>> labels{
      {"", {"plumbbob"}},
      {"pinhole", {"none"}},
      {"radtan",
       {"radialtangential", "rationalpolynomial", "rational", "brownconrady", "brown", "opencv", "fullopencv"}},
      {"fisheye", {"equidistant", "equi", "kannalabrandt", "kannalabrandt4", "kannalabrandt8", "kb4", "opencvfisheye"}},
      {"unified", {"omni", "omnidir", "mei"}},
      {"extended_unified", {"eucm", "extendedunified"}},
      {"double_sphere", {"ds", "doublesphere"}}};
  const std::string word = simplified(label.text());
  for (const auto& [model, words] : labels) {
    if (std::count(words.begin(), words.end(), word) > 0) return model;
  }
  // The names in our own camera files.
  if (is_lens_model(word)) return word;
  if (is_lens_model(label.text())) return label.text();
  return std::nullopt;
}

void fail_unknown_model(const Field& label) {
  label.fail("the lens model '" + printable(label.text()) + "' is not supported");
}

}  // namespace undistort
