#include "config/camera_info.h"

#include <spdlog/fmt/fmt.h>

#include "config/placement.h"
#include "warp/view/reframing.h"

namespace undistort {
namespace {

// Exact, and with the point that YAML 1.1 readers need to see a float.
std::string yaml_float(double value) {
  std::string text = fmt::format("{}", value + 0.0);
  if (text.find('.') == std::string::npos) text.insert(std::min(text.find('e'), text.size()), ".0");
  return text;
}

std::string yaml_matrix(std::string_view key, std::size_t rows, const std::vector<double>& values) {
  std::string data;
  for (const double value : values) data += (data.empty() ? "" : ", ") + yaml_float(value);
  return fmt::format("{}:\n  rows: {}\n  cols: {}\n  data: [{}]\n", key, rows, values.size() / rows, data);
}

// In ROS's terms where it has them.
LensSpec ros_lens(const Camera& camera) {
  LensSpec lens = camera.lens().is_pinhole() ? LensSpec{"radtan"} : camera.spec();
  if (lens.model == "fisheye" || lens.model == "equidistant") {
    lens.model = "equidistant";
    lens.coefficients.resize(4);
  } else if (lens.model == "radtan") {
    while (!lens.coefficients.empty() && lens.coefficients.back() == 0) lens.coefficients.pop_back();
    const std::size_t count = lens.coefficients.size();
    lens.model = count <= 5 ? "plumb_bob" : "rational_polynomial";
    lens.coefficients.resize(count <= 5 ? 5 : count <= 8 ? 8 : 14);
  }
  return lens;
}

View stored_view(const View& view, int quarter_turns) {
  const Affine2 turn = turning(view.camera.size(), -quarter_turns);
  const Vec2 across = turn.linear * Vec2{view.translation.x, view.translation.y};
  return {turned_pinhole(view.camera, -quarter_turns), {}, {across.x, across.y, view.translation.z}};
}

std::string yaml_matrix(std::string_view key, const Mat3& m) {
  return yaml_matrix(key, 3, {m.x.x, m.x.y, m.x.z, m.y.x, m.y.y, m.y.z, m.z.x, m.z.y, m.z.z});
}

std::string camera_info_fields(const Camera& camera, const std::string& name, const Mat3& rectification,
                               const View& view) {
  const LensSpec lens = ros_lens(camera);
  const Mat3 k = full_matrix(view.camera.matrix());
  const Vec3 t = k * view.translation;
  std::string text = fmt::format("image_width: {}\nimage_height: {}\ncamera_name: {}\n", camera.size().width,
                                 camera.size().height, name);
  text += yaml_matrix("camera_matrix", full_matrix(camera.matrix()));
  text += "distortion_model: " + lens.model + "\n" + yaml_matrix("distortion_coefficients", 1, lens.coefficients);
  text += yaml_matrix("rectification_matrix", rectification);
  return text + yaml_matrix("projection_matrix", 3,
                            view.camera.lens().is_pinhole()
                                ? std::vector{k.x.x, k.x.y, k.x.z, t.x, k.y.x, k.y.y, k.y.z, t.y, 0., 0., 1., t.z}
                                : std::vector<double>(12));
}

}  // namespace

std::optional<std::array<double, 9>> stored_camera_matrix(const View& view, int quarter_turns) {
  if (!(quarter_turns == 0 ? view.camera.lens().is_pinhole() : can_be_turned(view.camera))) return std::nullopt;
  const Affine2 k = (quarter_turns == 0 ? view : stored_view(view, quarter_turns)).camera.matrix();
  return std::array<double, 9>{k.linear.x.x, k.linear.x.y, k.offset.x, k.linear.y.x, k.linear.y.y, k.offset.y, 0, 0, 1};
}

std::string camera_info_text(const View& view, const std::string& name, int quarter_turns) {
  const bool stays_upright = quarter_turns == 0 || !can_be_turned(view.camera);
  const View stored = stays_upright ? view : stored_view(view, quarter_turns);
  std::string text =
      stays_upright && quarter_turns != 0 ? "# For the picture as it is shown, not as it is stored.\n" : "";
  text += camera_info_fields(stored.camera, name, {}, stored);
  // ROS ignores these keys. As its R, the first would turn the picture a second time.
  if (view.source_from_view != Mat3{}) text += yaml_matrix("source_from_view", view.source_from_view);
  if (quarter_turns != 0) text += fmt::format("quarter_turns: {}\n", quarter_turns);
  return text;
}

std::string calibration_info_text(const Eye& eye, const std::string& name) {
  return camera_info_fields(eye.source, name, transposed(eye.view.source_from_view), eye.view);
}

}  // namespace undistort
