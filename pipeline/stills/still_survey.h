#pragma once

// Decoders give a file's first picture, and pass in silence over all else and over most missing ends. A survey follows
// the file's own structure to find both.

#include <filesystem>
#include <set>
#include <string>
#include <string_view>

#include "pipeline/ffmpeg/handles.h"

namespace undistort {

// Things that an input holds, each as a phrase for a list: "a depth map".
using Contents = std::set<std::string>;

struct StillSurvey {
  std::string flaw;  // The evidence that the file is cut off or overwritten, or "".
  Contents extras;   // What no output keeps. Mere previews of the picture do not count.
};

// Takes any bytes at all.
StillSurvey survey_still(AVCodecID codec, std::string_view file);

// WebP has no end marker, and a flat picture may truly end in zeros. Its decoder then needs them all. So this gives the
// file with half of them gone: if that decodes without error, they stand where data was. Empty if it ends otherwise.
std::string webp_with_fewer_zeros(std::string_view file);

// "INPUT: VERDICT: a depth map, a gain map"
std::string contents_line(const std::filesystem::path& input, std::string_view verdict, const Contents& contents);

}  // namespace undistort
