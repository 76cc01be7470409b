#include "pipeline/batch/recipe.h"

extern "C" {
#include <libavutil/md5.h>
}
#include <spdlog/fmt/fmt.h>

#include <array>
#include <chrono>

#include "config/document/text.h"
#include "config/naming_errors.h"

namespace undistort {
namespace {

class RecipeText {
 public:
  template <class Value>
  void add(std::string_view key, const Value& value, const Value& usual = {}) {
    if (value == usual) return;
    if constexpr (std::is_enum_v<Value>) {
      add(key, static_cast<int>(value), -1);
    } else {
      const std::string text = fmt::format("{}", value);
      text_ += fmt::format("{}:{}:{}\n", key, text.size(), text);
    }
  }
  void add_size(std::string_view key, std::optional<Size> size) { add(key, size ? to_string(*size) : ""); }
  void add_file(std::string_view key, const std::filesystem::path& path) {
    constexpr int max_megabytes = 4096;
    if (path.empty()) return;
    // A pipe has been read already, and may have held anything.
    if (!std::filesystem::is_regular_file(path)) {
      return add(key, std::chrono::system_clock::now().time_since_epoch().count());
    }
    add(key, digest(naming_errors(path.string(), [&] { return read_bytes(path, max_megabytes); })));
  }

  std::string finish() const { return digest(text_); }

 private:
  std::string text_;
};

}  // namespace

std::string digest(std::string_view bytes) {
  std::array<std::uint8_t, 16> sum{};
  av_md5_sum(sum.data(), reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  std::string text;
  for (const std::uint8_t byte : sum) text.append({"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]});
  return text;
}

// The bindings stop compiling when a setting is added, so that it is not forgotten here.
std::string geometry_recipe(const GeometrySettings& settings) {
  const auto& [calibration, intrinsics, second, camera, model, calibration_size, aspect_change, view, view_file,
               inverse, stereo, map, map_reader] = settings;
  const auto& [framing, projection, fov, size, direction] = view;
  if (intrinsics) throw UsageError("a batch takes its calibrations from files");
  RecipeText text;
  text.add_file("calibration", calibration);
  text.add_file("second", second);
  text.add_file("view-file", view_file);
  text.add_file("map", map);
  text.add("camera", camera);
  text.add("model", model);
  text.add_size("calibration-size", calibration_size);
  text.add("aspect-change", aspect_change);
  text.add("inverse", inverse);
  text.add("stereo", stereo);
  text.add("framing", framing);
  text.add("projection", projection);
  text.add("fov", fov.value_or(0));
  text.add_size("size", size);
  text.add("yaw", direction.yaw);
  text.add("pitch", direction.pitch);
  text.add("roll", direction.roll);
  return text.finish();
}

std::string coding_recipe(const RunSettings& settings) {
  const auto& [codec, options, pixel_format, drop] = settings.encode;
  RecipeText text;
  text.add("interp", settings.engine.sampling.filter(), Sampling().filter());
  text.add("antialias", settings.engine.sampling.antialias, true);
  text.add("codec", codec);
  for (const auto& [key, value] : options) text.add("option", fmt::format("{}={}", key, value));
  text.add("pix-fmt", pixel_format);
  for (const Extra extra : drop) text.add("drop", extra_name(extra));
  text.add("rate", settings.rate);
  text.add("track", settings.track.value_or(-1), -1);
  if (settings.matrix) text.add("matrix", static_cast<int>(*settings.matrix), -1);
  return text.finish();
}

}  // namespace undistort
