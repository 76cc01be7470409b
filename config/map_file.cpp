#include "config/map_file.h"

#include <array>
#include <fstream>

#include "config/document/npy.h"
#include "config/document/text.h"
#include "config/formats/values.h"
#include "config/naming_errors.h"

namespace undistort {
namespace {

StoredMap read_npy_map(const std::filesystem::path& path) {
  constexpr int max_megabytes = 4097;  // The largest frame, in float64.
  const std::string bytes = read_bytes(path, max_megabytes);
  const NpyArray array(bytes);
  const std::vector<std::size_t>& shape = array.shape();
  if (!array.has_numbers() || shape.size() != 3 || shape[2] != 2 || array.count() == 0 || shape[0] > max_frame_side ||
      shape[1] > max_frame_side) {
    throw UsageError("a map must be an array of height x width x 2 numbers, at most 16384 a side");
  }
  StoredMap map{{static_cast<int>(shape[1]), static_cast<int>(shape[0])}, std::vector<float>(array.count())};
  for (std::size_t i = 0; i < array.count(); ++i) map.values[i] = static_cast<float>(array.number(i));
  const std::vector<std::string_view> words = split(array.comment(), " x\n");
  if (words.size() == 3 && words[0] == "source") {
    Field root;
    map.source = read_size(root.add("source", std::string(words[1]) + " " + std::string(words[2])));
  }
  return map;
}

}  // namespace

std::string encode_npy_map(std::span<const float> positions, Size size, Size source) {
  return npy_float32_header(std::array{size.height, size.width, 2}, "source " + to_string(source))
      .append(reinterpret_cast<const char*>(positions.data()), positions.size_bytes());
}

StoredMap read_stored_map(const GeometrySettings& settings) {
  const ViewOptions& view = settings.view;
  if (!settings.calibration.empty() || settings.inverse || settings.stereo != Stereo::off ||
      !settings.view_file.empty() || view.framing != Framing::automatic || view.projection != Projection::pinhole ||
      view.fov || view.size || view.direction.yaw != 0 || view.direction.pitch != 0 || view.direction.roll != 0) {
    throw UsageError("--map decides the whole geometry, and cannot be combined with -c or options for the view");
  }
  std::ifstream file(settings.map, std::ios::binary);
  if (file && file.peek() != 0x93 && settings.read_map_picture) return settings.read_map_picture(settings.map);
  return naming_errors(settings.map.string(), [&] { return read_npy_map(settings.map); });
}

}  // namespace undistort
