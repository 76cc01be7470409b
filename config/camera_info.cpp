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

}  // namespace

std::optional<std::array<double, 9>> stored_camera_matrix(const View& view, int quarter_turns) {
  if (!view.camera.lens().is_pinhole() || (quarter_turns != 0 && view.camera.matrix().linear.x.y != 0))
    return std::nullopt;
  const Affine2 k = (quarter_turns == 0 ? view : stored_view(view, quarter_turns)).camera.matrix();
  return std::array<double, 9>{k.linear.x.x, k.linear.x.y, k.offset.x, k.linear.y.x, k.linear.y.y, k.offset.y, 0, 0, 1};
}

std::string camera_info_text(const View& view, const std::string& name, int quarter_turns) {
  const bool is_pinhole = view.camera.lens().is_pinhole();
  const bool stays_upright = quarter_turns == 0 || !is_pinhole || view.camera.matrix().linear.x.y != 0;
  const View stored = stays_upright ? view : stored_view(view, quarter_turns);
  const Affine2& matrix = stored.camera.matrix();
  const Mat3 k{{matrix.linear.x.x, matrix.linear.x.y, matrix.offset.x},
               {matrix.linear.y.x, matrix.linear.y.y, matrix.offset.y}};
  const Vec3 t = k * stored.translation;
  const LensSpec lens = ros_lens(stored.camera);

  std::string text =
      stays_upright && quarter_turns != 0 ? "# For the picture as it is shown, not as it is stored.\n" : "";
  text += fmt::format("image_width: {}\nimage_height: {}\ncamera_name: {}\n", stored.camera.size().width,
                      stored.camera.size().height, name);
  text += yaml_matrix("camera_matrix", 3, {k.x.x, k.x.y, k.x.z, k.y.x, k.y.y, k.y.z, 0, 0, 1});
  text += "distortion_model: " + lens.model + "\n" + yaml_matrix("distortion_coefficients", 1, lens.coefficients);
  text += yaml_matrix("rectification_matrix", 3, {1, 0, 0, 0, 1, 0, 0, 0, 1});
  text += yaml_matrix("projection_matrix", 3,
                      is_pinhole ? std::vector{k.x.x, k.x.y, k.x.z, t.x, k.y.x, k.y.y, k.y.z, t.y, 0., 0., 1., t.z}
                                 : std::vector<double>(12));
  // ROS ignores this key. As its R, it would turn the picture a second time.
  if (const Mat3& r = view.source_from_view; r != Mat3{}) {
    text += yaml_matrix("source_from_view", 3, {r.x.x, r.x.y, r.x.z, r.y.x, r.y.y, r.y.z, r.z.x, r.z.y, r.z.z});
  }
  return text;
}

}  // namespace undistort
