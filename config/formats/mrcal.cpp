#include <algorithm>
#include <array>

#include "config/document/parsers.h"
#include "config/document/text.h"
#include "config/formats/readers.h"
#include "config/formats/values.h"

namespace undistort {
namespace {

// From LENSMODEL_SPLINED_STEREOGRAPHIC_order=3_Nx=30_Ny=20_fov_x_deg=170.
std::vector<double> read_spline_settings(const Field& label) {
  std::vector<double> settings;
  for (const std::string_view piece : split(label.text(), "_")) {
    const std::size_t equals = piece.find('=');
    if (equals != std::string_view::npos) settings.push_back(parse_number(piece.substr(equals + 1)).value_or(0));
  }
  if (settings.size() != 4) label.fail("a spline needs order, Nx, Ny and fov_x_deg");
  return settings;
}

LensSpec read_mrcal_lens(const Field& label, const Field& intrinsics) {
  struct Model {
    std::string_view name;
    const char* lens;
    std::size_t term_count;
  };
  constexpr auto models = std::to_array<Model>({{"lensmodelpinhole", "pinhole", 0},
                                                {"lensmodelstereographic", "stereographic", 0},
                                                {"lensmodellonlat", "equirectangular", 0},
                                                {"lensmodelopencv4", "radtan", 4},
                                                {"lensmodelopencv5", "radtan", 5},
                                                {"lensmodelopencv8", "radtan", 8},
                                                {"lensmodelopencv12", "radtan", 12}});
  const std::string name = simplified(label.text());
  LensSpec lens{"splined"};
  std::size_t count = std::max<std::size_t>(intrinsics.count(), 4);
  if (name.starts_with("lensmodelsplinedstereographic")) {
    lens.coefficients = read_spline_settings(label);
  } else {
    const auto model = std::find_if(models.begin(), models.end(), [&](const Model& m) { return m.name == name; });
    if (model == models.end()) fail_unknown_model(label);
    lens.model = model->lens;
    count = 4 + model->term_count;
  }
  const std::vector<double> values = intrinsics.numbers(count);
  lens.coefficients.insert(lens.coefficients.end(), values.begin() + 4, values.end());
  return lens;
}

}  // namespace

Cameras read_mrcal(std::string_view text) {
  if (!first_content_line(text, "#").starts_with('{') || text.find("LENSMODEL_") == std::string_view::npos) return {};
  if (!has_any(text, "imagersize 'intrinsics'")) return {};  // PhotonVision uses the same labels.
  // The file is a Python literal. Without its one bytes value, which is long and holds any punctuation, that is YAML.
  std::string literal(text);
  if (const std::size_t start = literal.find(" b'", literal.rfind("optimization_inputs'"));
      start != std::string::npos) {
    literal.replace(start, literal.find('\'', start + 3) - start, " '");
  }
  Field root;
  parse_yaml(literal, root);

  const Field& intrinsics = root.at("intrinsics");
  CameraRecord camera{.lens = read_mrcal_lens(root.at("lensmodel"), intrinsics),
                      .matrix = checked_matrix(intrinsics, intrinsics.numbers()),
                      .size = read_size(root.at("imagersize"))};
  if (const Field* pose = root.find({"rtcamref", "extrinsics"})) {
    const std::vector<double> v = pose->numbers(6);
    camera.camera_from_rig = Pose{rotation_about({v[0], v[1], v[2]}), {v[3], v[4], v[5]}};
  }
  return {camera};
}

}  // namespace undistort
