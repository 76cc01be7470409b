#include "pipeline/geometry/map_export.h"

#include <algorithm>

#include "config/document/text.h"
#include "config/map_file.h"
#include "pipeline/engine.h"
#include "pipeline/output_file.h"
#include "pipeline/still_file.h"
#include "warp/error.h"

namespace undistort {
namespace {

template <class Sample>
Sample& sample_at(const FrameView& frame, int component, int x, int y) {
  const Component& place = frame.format.layout->components[component];
  return reinterpret_cast<Sample*>(frame.planes[place.plane].row(y))[place.offset + x * place.step];
}

std::string encode_st_map(const std::vector<float>& positions, Size size, Size source) {
  const Affine2 st_from_pixel = inverse(pixel_from_st(source));
  const Frame picture = make_frame({&pixel_layout("gbrpf32"), size});
  const float* pair = positions.data();
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x, pair += 2) {
      const Vec2 position{pair[0], pair[1]};
      const Vec2 st = position == Vec2{-1, -1} ? position : st_from_pixel * position;
      sample_at<float>(picture.view, 0, x, y) = static_cast<float>(st.x);
      sample_at<float>(picture.view, 1, x, y) = static_cast<float>(st.y);
    }
  }
  return encode_still("map.exr", picture.view);
}

}  // namespace

void export_map(const GeometrySettings& geometry, const MapExportSettings& settings) {
  const std::string type = simplified(settings.output.extension().string());
  if (type != "npy" && type != "exr")
    throw UsageError(settings.output.string() + ": a map's name ends in .npy or .exr");
  Undistorter undistorter(geometry, {.backend = BackendChoice::cpu});
  const std::optional<Size> source = settings.frame_size ? settings.frame_size : undistorter.corrector().natural_size();
  if (!source) {
    throw UsageError(geometry.calibration.string() + ": it gives no image size; give it with --calibration-size WxH");
  }
  const Correction correction = undistorter.correction(*source);

  std::vector<std::filesystem::path> inputs = undistorter.corrector().input_files();
  inputs.insert(inputs.end(), settings.other_inputs.begin(), settings.other_inputs.end());
  const OutputRules rules(settings.overwrite, inputs);
  std::vector<OutputFile> files;
  files.emplace_back(settings.output, rules);
  for (const CameraFile& camera : correction.camera_files) {
    if (!files.front().is_stream())
      files.emplace_back(settings.output.string() + camera.suffix, rules).write(camera.text);
  }
  if (!settings.mask.empty()) {
    files.emplace_back(settings.mask, rules).write(encode_still(settings.mask, undistorter.valid_mask(*source).view));
  }
  const std::vector<float> positions = undistorter.source_positions(*source);
  const Size size = correction.output_size();
  files.front().write(type == "npy" ? encode_npy_map(positions, size, *source)
                                    : encode_st_map(positions, size, *source));
  std::vector<FinishedOutput> finished;
  std::ranges::transform(files, std::back_inserter(finished), finished_output);
  commit_outputs(finished);
}

StoredMap read_st_map(const std::filesystem::path& path) {
  const Frame picture = read_still(path);
  const PixelLayout& layout = *picture.view.format.layout;
  if (layout.model != ColorModel::rgb || layout.type == SampleType::u8) {
    throw UsageError(path.string() + ": an ST map needs red and green channels of 16 bits or float");
  }
  StoredMap map{.size = picture.view.format.size, .is_st = true};
  const auto value = [&](int component, int x, int y) {
    if (layout.type == SampleType::f32) return sample_at<float>(picture.view, component, x, y);
    return sample_at<std::uint16_t>(picture.view, component, x, y) / static_cast<float>((1 << layout.depth) - 1);
  };
  for (int y = 0; y < map.size.height; ++y) {
    for (int x = 0; x < map.size.width; ++x) map.values.insert(map.values.end(), {value(0, x, y), value(1, x, y)});
  }
  return map;
}

}  // namespace undistort
