#pragma once

// A PGM, PPM or PAM file names its own largest value. FFmpeg stretches samples to 8 or 16 full bits as it reads them,
// with rounding that cannot be undone, and writes only those two ranges.

#include <optional>
#include <string>

#include "pipeline/ffmpeg/handles.h"

namespace undistort {

struct NetpbmHeader {
  std::size_t samples_start = 0;
  std::optional<std::uint64_t> sample_bytes;  // Nothing if the samples are text.
  int maxval = 0;                             // 0 for bitmaps and floats.
  std::string_view maxval_text;
};
// Of any of the family, PBM and PFM too.
std::optional<NetpbmHeader> read_netpbm_header(std::string_view file);

// The file's maxval, if it is such a file and that is neither 255 nor 65535.
std::optional<int> unusual_maxval(std::string_view file);

// The same samples under a maxval of 255 or 65535, which FFmpeg reads as they are.
std::string with_full_maxval(std::string file);

// Scales a frame that was read so, until `maxval` is white.
void stretch_levels(AVFrame& frame, int maxval);

// Gives a file that FFmpeg wrote this maxval, undoing stretch_levels() if asked. Files of another type or sample size
// come back unchanged.
std::string with_maxval(std::string file, int maxval, bool is_stretched);

}  // namespace undistort
