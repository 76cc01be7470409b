#pragma once

#include <string>
#include <string_view>

#include "pipeline/capture/source.h"

namespace undistort {

// HDR10's static metadata, as the bytes of FFmpeg's structures. Either part may be empty.
struct HdrMetadata {
  std::string_view mastering_display;
  std::string_view light_level;

  // "KEY=VALUE:" for each part, in the syntax of x264 and x265, which FFmpeg 5.1 does not pass them to.
  std::string encoder_parameters(std::string_view display_key, std::string_view light_key) const;
};

// From the bitstream, or else from the container. It borrows from both arguments.
HdrMetadata find_hdr_metadata(const SourceInfo& source, const AVFrame& first);

}  // namespace undistort
