#include "pipeline/encode/hdr_metadata.h"

extern "C" {
#include <libavutil/mastering_display_metadata.h>
}
#include <spdlog/fmt/fmt.h>

#include <cmath>

#include "pipeline/ffmpeg/compat.h"

namespace undistort {

std::string HdrMetadata::encoder_parameters(std::string_view display_key, std::string_view light_key) const {
  std::string text;
  const auto* display = reinterpret_cast<const AVMasteringDisplayMetadata*>(mastering_display.data());
  if (!mastering_display.empty() && display->has_primaries != 0 && display->has_luminance != 0) {
    const auto pair = [](AVRational a, AVRational b, double unit) {
      return fmt::format("({},{})", std::llround(av_q2d(a) * unit), std::llround(av_q2d(b) * unit));
    };
    const auto point = [&](const AVRational* xy) { return pair(xy[0], xy[1], 50000); };
    text += fmt::format("{}=G{}B{}R{}WP{}L{}:", display_key, point(display->display_primaries[1]),
                        point(display->display_primaries[2]), point(display->display_primaries[0]),
                        point(display->white_point), pair(display->max_luminance, display->min_luminance, 10000));
  }
  if (!light_level.empty()) {
    const auto* light = reinterpret_cast<const AVContentLightMetadata*>(light_level.data());
    text += fmt::format("{}={},{}:", light_key, light->MaxCLL, light->MaxFALL);
  }
  return text;
}

HdrMetadata find_hdr_metadata(const SourceInfo& source, const AVFrame& first) {
  const auto find = [&](AVFrameSideDataType in_frame, AVPacketSideDataType in_stream) {
    const std::string_view data = frame_side_data(first, in_frame);
    return data.empty() && source.video != nullptr ? stream_side_data(*source.video, in_stream) : data;
  };
  return {find(AV_FRAME_DATA_MASTERING_DISPLAY_METADATA, AV_PKT_DATA_MASTERING_DISPLAY_METADATA),
          find(AV_FRAME_DATA_CONTENT_LIGHT_LEVEL, AV_PKT_DATA_CONTENT_LIGHT_LEVEL)};
}

}  // namespace undistort
