#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "pipeline/capture/decoder.h"
#include "pipeline/file_settings.h"
#include "pipeline/stills/foreign_files.h"
#include "pipeline/stills/still_survey.h"

namespace undistort {

// The codec of the still pictures that have this name's extension, or AV_CODEC_ID_NONE.
AVCodecID still_codec_for_name(const std::filesystem::path& name);

// Whether a file is one picture. It may turn out to be an animation or a video, and a HEIF still may have any name.
bool is_still_file(const std::filesystem::path& path);

// The name of the demuxer that likes the start of a file best, or "". Throws Error if the file cannot be read.
std::string_view probe_file(const std::filesystem::path& path);

// What a regular file is, if it is of a known type that cannot be read. Throws Error if the file cannot be opened.
std::optional<ForeignFile> probe_foreign_file(const std::filesystem::path& path);

// A still's size as it is stored, from its header where that is simple. Throws Error.
Size stored_size(const std::filesystem::path& path);
// The same for a JPEG or PNG file, with no decoder; nothing for others.
std::optional<Size> size_in_header(const std::filesystem::path& path);

struct DecodedStill {
  FramePtr frame;         // Null if nothing could be saved.
  std::string complaint;  // What is wrong with the file, or "".
  std::string content;    // The file itself, for its metadata.
  Contents extras;        // What the file holds that no output keeps.
  AVCodecID codec = AV_CODEC_ID_NONE;
  bool lossless = false;
};

// What becomes of samples whose largest value is not that of their 8 or 16 bits.
enum class Levels : bool { stretched, as_stored };
inline Levels levels_for(Interpolation interpolation) {
  return interpolation == Interpolation::nearest ? Levels::as_stored : Levels::stretched;
}

using OpenStillDecoder = std::function<std::unique_ptr<RunDecoder>(const DecoderSetup&, std::string_view file)>;
// By default it is decoded in software. Throws Error if the file cannot be read or the picture is oversize.
DecodedStill decode_still(const std::filesystem::path& path, const FrameRing& ring,
                          const OpenStillDecoder& open_decoder = {}, Levels levels = Levels::stretched);

// The whole file that a newly opened encoder makes of one frame.
std::string encode_only_frame(AVCodecContext& encoder, const AVFrame& frame, const std::filesystem::path& name);

}  // namespace undistort
