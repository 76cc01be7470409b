#include "config/inspection.h"

#include <spdlog/fmt/fmt.h>

#include <nlohmann/json.hpp>

#include "warp/view/coverage.h"

namespace undistort {
namespace {

using OrderedJson = nlohmann::ordered_json;

constexpr int inspection_samples = 200;

std::string view_in_words(const Rig& rig) {
  const GeometrySettings& settings = rig.settings();
  std::string words = "crop, the widest view with no fill";
  if (settings.view.framing == Framing::full) words = "full, all the picture that the projection can hold";
  if (settings.view.framing == Framing::same) words = "same, the lens's own focal length";
  if (!settings.view_file.empty()) words = "the camera in " + settings.view_file.string();
  if (rig.uses_defined_view()) words = "the file's own rectification and projection";
  if (settings.view.fov) words = fmt::format("{} degrees across", *settings.view.fov);
  return settings.inverse ? "the distortion is put back into: " + words : words;
}

std::string camera_in_words(const Camera& camera, bool has_size) {
  const Vec2 focal = camera.focal_length();
  const Vec2 center = camera.principal_point();
  std::string text = fmt::format("  Lens             {}\n", describe(camera.spec()));
  text += fmt::format("  Focal length     {:.3f} px across, {:.3f} px down, at the centre\n", focal.x, focal.y);
  text += fmt::format("  Principal point  ({:.3f}, {:.3f})\n", center.x, center.y);
  if (!has_size) return text;
  const FieldOfView fov = field_of_view(camera);
  return text + fmt::format(
                    "  Size             {}\n  Field of view    {:.1f} degrees across, {:.1f} down, {:.1f} diagonally\n",
                    to_string(camera.size()), fov.horizontal, fov.vertical, fov.diagonal);
}

OrderedJson camera_as_json(const Camera& camera, bool has_size) {
  const Affine2& k = camera.matrix();
  OrderedJson json{{"model", camera.spec().model},
                   {"width", has_size ? OrderedJson(camera.size().width) : nullptr},
                   {"height", has_size ? OrderedJson(camera.size().height) : nullptr},
                   {"fx", k.linear.x.x},
                   {"fy", k.linear.y.y},
                   {"cx", k.offset.x},
                   {"cy", k.offset.y},
                   {"skew", k.linear.x.y},
                   {"coefficients", camera.spec().coefficients},
                   {"central_focal_length", {camera.focal_length().x, camera.focal_length().y}},
                   {"valid_angle", degrees(domain_angle(camera.lens()))}};
  if (has_size) {
    const FieldOfView fov = field_of_view(camera);
    json["fov"] = {{"horizontal", fov.horizontal}, {"vertical", fov.vertical}, {"diagonal", fov.diagonal}};
  }
  return json;
}

}  // namespace

std::string inspection_text(const Rig& rig, const std::optional<Eye>& eye) {
  const CameraRecord& record = rig.camera().record;
  std::string text = fmt::format("{}: read as {}{}\n", rig.origin(), rig.format(),
                                 record.name.empty() ? "" : ", camera '" + record.name + "'");
  for (const std::string& note : rig.notes()) text += "Note: " + note + ".\n";
  if (!eye) {
    text += record.fits_any_size
                ? fmt::format("\nThe focal length is {:.6f} of the picture's width.\n", record.matrix.linear.x.x)
                : "\nSource\n" + camera_in_words(rig.camera().camera, false);
    return text +
           "\nThe file gives no image size, so it takes the frames'. To see the view, give --calibration-size WxH.\n";
  }

  const Coverage shares = coverage(*eye, inspection_samples);
  text += "\nSource\n" + camera_in_words(eye->source, true);
  text += shares.valid == 1 ? "  Valid            over the whole frame\n"
                            : fmt::format(
                                  "  Valid            over {:.1f} % of the frame: the model ends or folds back {:.1f} "
                                  "degrees from the axis\n",
                                  100 * shares.valid, degrees(domain_angle(eye->source.lens())));
  text += "\nOutput\n  View             " + view_in_words(rig) + "\n" + camera_in_words(eye->view.camera, true);
  if (const double baseline = rig.baseline(); baseline > 0) {
    text += fmt::format("  Baseline         {:.6g}, in the calibration's units\n", baseline);
  }
  return text +
         fmt::format("  Keeps            {:.1f} % of the source frame\n  Fill             {:.1f} % of the output\n",
                     100 * shares.kept, 100 * shares.fill);
}

std::string inspection_json(const Rig& rig, const std::optional<Eye>& eye) {
  OrderedJson json{{"format", rig.format()},
                   {"camera", rig.camera().record.name},
                   {"notes", rig.notes()},
                   {"source", camera_as_json(eye ? eye->source : rig.camera().camera, eye.has_value())},
                   {"output", eye ? camera_as_json(eye->view.camera, true) : nullptr}};
  if (eye) {
    const Coverage shares = coverage(*eye, inspection_samples);
    json["baseline"] = rig.baseline();
    json["shares"] = {{"valid", shares.valid}, {"kept", shares.kept}, {"fill", shares.fill}};
  } else if (rig.camera().record.fits_any_size) {
    for (const char* key : {"fx", "fy", "cx", "cy", "central_focal_length"}) json["source"][key] = nullptr;
  }
  return json.dump(2, ' ', false, OrderedJson::error_handler_t::replace) + "\n";
}

}  // namespace undistort
