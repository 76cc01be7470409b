#pragma once

#include <span>

#include "config/corrector.h"
#include "pipeline/ffmpeg/handles.h"
#include "pipeline/run_settings.h"

namespace undistort {

// How an output stores its samples, and what they mean.
struct PictureFormat {
  AVPixelFormat pixels = AV_PIX_FMT_NONE;
  AVColorRange range = AVCOL_RANGE_UNSPECIFIED;
  AVColorSpace matrix = AVCOL_SPC_UNSPECIFIED;
  AVChromaLocation siting = AVCHROMA_LOC_UNSPECIFIED;
  bool on_device = false;
  const AVBufferRef* device_pool = nullptr;  // If set, frames on the device must come from it.

  bool operator==(const PictureFormat&) const = default;
  void label(AVFrame& frame) const;
};

// What a file can say about its colours.
enum class ColorRules : std::uint8_t {
  tagged,    // Anything.
  untagged,  // No matrix: YUV made from RGB is BT.601, which readers then assume.
  still,     // The same, and gray is full range.
  jpeg,      // Full-range BT.601 with centred chroma.
};

// The pixel format that an output should keep of this frame: its own, unless interpolation gives values that it cannot
// hold, as with a palette.
AVPixelFormat format_to_keep(const AVFrame& frame, Interpolation interpolation);

// The format that --pix-fmt names, or AV_PIX_FMT_NONE if it is not given. Throws UsageError.
AVPixelFormat requested_format(const EncodeSettings& settings);

// Picks among an encoder's formats, or any if there are none: the requested one, or else one that holds all that
// `wanted` does. Otherwise throws UsageError, "SUBJECT cannot hold ...", naming the option that would do.
AVPixelFormat choose_pixel_format(AVPixelFormat wanted, std::span<const AVPixelFormat> choices,
                                  const EncodeSettings& settings, const std::string& subject);

// The source's own, unless a view unsqueezes anamorphic frames, or --inverse squeezes them again.
AVRational output_pixel_aspect(AVRational source, const Correction& correction, bool is_inverse);

// For HD video in YUV that states no colour matrix, a sentence that says which is assumed. Otherwise "".
std::string matrix_doubt(const AVFrame& source);

// The source's colour description, changed only as far as these pixels and rules need.
PictureFormat picture_format(const AVFrame& source, AVPixelFormat pixels, ColorRules rules);

}  // namespace undistort
