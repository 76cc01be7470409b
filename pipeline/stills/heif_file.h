#pragma once

// HEIC and AVIF stills, through libheif. It is loaded when the first one is met; without it these functions throw
// Error.

#include <span>

#include "pipeline/stills/still_codec.h"
#include "pipeline/stills/still_metadata.h"

namespace undistort {

// A still with one of these codecs is a HEIF file.
inline bool is_heif_codec(AVCodecID codec) { return codec == AV_CODEC_ID_HEVC || codec == AV_CODEC_ID_AV1; }

// Fills in the frame, the complaint and `lossless` of a still that has its content. The frame is RGB or gray, and is
// not turned. Throws Error for a valid file that cannot be decoded.
void read_heif(const std::filesystem::path& path, const FrameRing& ring, DecodedStill& still);

// The YUV format in which a frame from read_heif() was coded, or AV_PIX_FMT_NONE for any other frame.
AVPixelFormat heif_coded_format(const AVFrame& frame);

// The formats that encode_heif() takes. Throws UsageError if libheif has no encoder for the codec.
std::vector<AVPixelFormat> heif_pixel_formats(AVCodecID codec, bool is_lossless, const std::filesystem::path& name);

struct HeifSettings {
  AVCodecID codec;
  std::optional<int> quality;  // From 1 to 100. Without it the file is lossless.
  int exif_orientation = 1;
  std::string_view icc_profile;
  TagBlocks tags;
};
std::string encode_heif(const AVFrame& frame, const HeifSettings& settings, const std::filesystem::path& name);

}  // namespace undistort
