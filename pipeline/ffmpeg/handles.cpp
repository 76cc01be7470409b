#include "pipeline/ffmpeg/handles.h"

extern "C" {
#include <libavutil/avstring.h>
}

#include <array>
#include <cctype>

#include "pipeline/ffmpeg/log_watch.h"
#include "pipeline/output_file.h"

namespace undistort {

std::vector<std::pair<std::string, std::string>> tag_list(const AVDictionary* tags) {
  std::vector<std::pair<std::string, std::string>> list;
  for (const AVDictionaryEntry* tag = nullptr; (tag = av_dict_get(tags, "", tag, AV_DICT_IGNORE_SUFFIX)) != nullptr;) {
    list.emplace_back(tag->key, tag->value);
  }
  return list;
}

bool is_named(const char* format, const char* names) { return av_match_list(format, names, ',') > 0; }

std::string stand_in_name(const std::filesystem::path& file) {
  std::string extension = file.extension().string();
  std::erase_if(extension, [](unsigned char letter) { return std::isalnum(letter) == 0; });
  return extension.empty() ? "media" : "media." + extension;
}

bool is_always_lossless(AVCodecID codec) {
  const AVCodecDescriptor* about = avcodec_descriptor_get(codec);
  const int kinds = about != nullptr ? about->props & (AV_CODEC_PROP_LOSSLESS | AV_CODEC_PROP_LOSSY) : 0;
  // These have lossy modes that FFmpeg does not write.
  return kinds == AV_CODEC_PROP_LOSSLESS || codec == AV_CODEC_ID_EXR || codec == AV_CODEC_ID_JPEGLS;
}

std::string failure_reason(int code) {
  std::string logged = take_logged_error();
  // The system's own reasons, such as a full disk, are clearer than FFmpeg's account of them.
  const bool from_system = code == AVERROR(ENOSPC) || code == AVERROR(EPIPE) || code == AVERROR(EFBIG) ||
                           code == AVERROR(EDQUOT) || code == AVERROR(ENOMEM);
  if (code == AVERROR_EXIT) return "interrupted";
  if (!logged.empty() && !from_system) return logged;
  std::array<char, AV_ERROR_MAX_STRING_SIZE> text{};
  av_strerror(code, text.data(), text.size());
  return text.data();
}

int check(int result, const std::filesystem::path& file, std::string_view action) {
  if (result < 0)
    fail_with(AVUNERROR(result), file.string() + ": cannot " + std::string(action) + ": " + failure_reason(result));
  take_logged_error();
  return result;
}

}  // namespace undistort
