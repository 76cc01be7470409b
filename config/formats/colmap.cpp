#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <array>

#include "config/document/text.h"
#include "config/formats/colmap_bytes.h"
#include "config/formats/readers.h"
#include "config/formats/values.h"
#include "warp/error.h"

namespace undistort {
namespace {

struct ColmapModel {
  std::string_view name;
  std::size_t focal_count;
  std::size_t term_count;
  std::string_view lens;

  std::size_t parameter_count() const { return focal_count + 2 + term_count; }
};

// In the order of COLMAP's model ids. The terms of each are in our order already.
constexpr auto colmap_models = std::to_array<ColmapModel>({
    {"SIMPLE_PINHOLE", 1, 0, "pinhole"},
    {"PINHOLE", 2, 0, "pinhole"},
    {"SIMPLE_RADIAL", 1, 1, "radtan"},
    {"RADIAL", 1, 2, "radtan"},
    {"OPENCV", 2, 4, "radtan"},
    {"OPENCV_FISHEYE", 2, 4, "fisheye"},
    {"FULL_OPENCV", 2, 8, "radtan"},
    {"FOV", 2, 1, "fov"},
    {"SIMPLE_RADIAL_FISHEYE", 1, 1, "fisheye"},
    {"RADIAL_FISHEYE", 1, 2, "fisheye"},
    {"THIN_PRISM_FISHEYE", 2, 8, "thin_prism_fisheye"},
    {"RAD_TAN_THIN_PRISM_FISHEYE", 2, 12, "fisheye624"},
    {"SIMPLE_DIVISION", 1, 1, "division"},
    {"DIVISION", 2, 1, "division"},
    {"SIMPLE_FISHEYE", 1, 0, "fisheye"},
    {"FISHEYE", 2, 0, "fisheye"},
    {"EUCM", 2, 2, "extended_unified"},
    {"EQUIRECTANGULAR", 0, 0, "equirectangular"},
});

// From "ID MODEL WIDTH HEIGHT PARAMS...".
CameraRecord read_colmap_line(std::string_view line) {
  const std::string id(take_piece(line));
  Field root;
  const Field& label = root.add("camera " + id, take_piece(line));
  const auto model = std::find_if(colmap_models.begin(), colmap_models.end(),
                                  [&](const ColmapModel& m) { return simplified(m.name) == simplified(label.text()); });
  if (model == colmap_models.end()) fail_unknown_model(label);

  const Field& field = root.add(label.name(), line);
  const std::vector<double> v = field.numbers(2 + model->parameter_count());
  CameraRecord camera{.name = id, .size = checked_size(field, v[0], v[1])};
  camera.lens = {std::string(model->lens)};
  if (model->focal_count == 0) {
    camera.matrix = checked_matrix(field, v[2] / radians(360), v[3] / radians(180), v[2] / 2, v[3] / 2);
  } else {
    const std::size_t center = 2 + model->focal_count;
    camera.matrix = checked_matrix(field, v[2], v[center - 1], v[center], v[center + 1]);
    camera.lens.coefficients.assign(v.end() - static_cast<int>(model->term_count), v.end());
  }
  camera.matrix = with_integer_centers(camera.matrix);
  return camera;
}

}  // namespace

Cameras read_colmap_text(std::string_view text) {
  std::string_view first = first_content_line(text, "#");
  const bool has_id = parse_number(take_piece(first)).has_value();
  const bool has_model = !parse_number(take_piece(first)).has_value();
  if (!has_id || !has_model || !parse_number(take_piece(first))) return {};

  Cameras cameras;
  for (const std::string_view line : content_lines(text, "#")) cameras.push_back(read_colmap_line(line));
  return cameras;
}

Cameras read_colmap_fields(const Field& root) {
  Cameras cameras;
  for (const Field* holder : root.holders_of("params")) {
    const Field* values = holder->find("params");
    const Field* label = holder->find({"model", "modelname"});
    if (values == nullptr || label == nullptr || holder->find("width") == nullptr ||
        holder->find({"fx", "k", "cameramatrix"}) != nullptr)
      continue;
    const std::string name = label->text().substr(label->text().rfind('.') + 1);
    if (std::ranges::count(colmap_models, name, &ColmapModel::name) == 0 || values->find("fx") != nullptr) continue;
    const Field* id = holder->find({"cameraid", "id"});
    const Size size = required_size(*holder);
    cameras.push_back(read_colmap_line(fmt::format("{} {} {} {} {}", cameras.size(), name, size.width, size.height,
                                                   fmt::join(values->numbers(), " "))));
    cameras.back().name = id != nullptr ? id->text() : holder->name();
  }
  return cameras;
}

CameraRecord take_colmap_camera(std::string_view& bytes) {
  const auto id = take_colmap_number<std::uint32_t>(bytes);
  const auto model = take_colmap_number<std::uint32_t>(bytes);
  if (model >= colmap_models.size())
    throw UsageError(fmt::format("camera {}: COLMAP's model {} is not supported", id, model));
  std::string line = fmt::format("{} {}", id, colmap_models[model].name);
  for (int side = 0; side < 2; ++side) line += fmt::format(" {}", take_colmap_number<std::uint64_t>(bytes));
  for (std::size_t i = 0; i < colmap_models[model].parameter_count(); ++i) {
    line += fmt::format(" {}", take_colmap_number<double>(bytes));
  }
  return read_colmap_line(line);
}

Cameras read_colmap_binary(std::string_view bytes) {
  // There is no signature, but nothing else starts with a small count, an id, and a small model and size.
  const auto is_zero = [&](std::size_t from, std::size_t to) { return bytes.find_first_not_of('\0', from) >= to; };
  if (bytes.size() < 32 || !is_zero(3, 8) || !is_zero(13, 16) || !is_zero(19, 24) || !is_zero(27, 32)) return {};

  Cameras cameras;
  for (auto left = take_colmap_number<std::uint64_t>(bytes); left > 0; --left) {
    cameras.push_back(take_colmap_camera(bytes));
  }
  return cameras;
}

}  // namespace undistort
