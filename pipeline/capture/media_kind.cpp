#include "pipeline/capture/media_kind.h"

#include <algorithm>
#include <cctype>
#include <fstream>

#include "pipeline/stills/heif_file.h"
#include "pipeline/stills/still_codec.h"
#include "warp/error.h"

namespace undistort {
namespace {

// A file with one of these that cannot be read is damaged, rather than something else.
constexpr const char* video_extensions =
    "mp4,m4v,mov,qt,mkv,webm,avi,ts,mts,m2ts,mpg,mpeg,m2v,vob,wmv,flv,3gp,mxf,ogv,y4m,nut,ivf,dv,gif,apng,h264,264,"
    "h265,265,"
    "hevc,mjpeg,mjpg,lrv,insv";
// Labels and sidecars, which may be as many as the pictures; and sound in the containers that video uses.
constexpr const char* other_extensions =
    "txt,json,jsonl,xml,xmp,yaml,yml,csv,md,npy,npz,bin,pkl,pcd,ply,m4a,m4b,mka,wma,ogg,oga,opus,weba";
constexpr const char* video_demuxers = "mov,matroska,avi,mpegts,mpeg,mxf,flv,asf,nut,yuv4mpegpipe";

bool has_extension_among(const std::filesystem::path& name, const char* extensions) {
  return av_match_ext(stand_in_name(name).c_str(), extensions) != 0;
}

// TypeScript has the extensions of transport streams.
bool is_source_code(const std::filesystem::path& path) {
  if (!has_extension_among(path, "ts,mts")) return false;
  std::string start(256, '\0');
  start.resize(std::ifstream(path).read(start.data(), std::ssize(start)).gcount());
  const auto is_text = [](unsigned char c) { return c != 0xFF && (c >= ' ' || std::isspace(c) != 0); };
  return !start.empty() && std::ranges::all_of(start, is_text);
}

}  // namespace

MediaKind media_kind_of_name(const std::filesystem::path& name) {
  if (has_extension_among(name, video_extensions)) return MediaKind::video;
  // FFmpeg takes these for pictures, but they are bare samples or disk images.
  if (has_extension_among(name, "raw,yuv,img")) return MediaKind::other;
  const AVCodecID codec = still_codec_for_name(name);
  if (codec == AV_CODEC_ID_NONE) return MediaKind::other;
  if (codec == AV_CODEC_ID_WEBP || is_heif_codec(codec)) return MediaKind::webp;
  return codec == AV_CODEC_ID_MJPEG ? MediaKind::jpeg : MediaKind::still;
}

MediaKind media_kind_of_file(const std::filesystem::path& path) {
  if (has_extension_among(path, other_extensions) || is_source_code(path)) return MediaKind::other;
  if (has_extension_among(path, "mpo")) {
    throw Error(path.string() + ": is an MPO file of several pictures; `undistort file` writes them as a sequence");
  }
  if (has_extension_among(path, "avif") && !is_still_file(path)) return MediaKind::video;
  if (const MediaKind kind = media_kind_of_name(path); kind != MediaKind::other) return kind;
  if (const std::optional<ForeignFile> foreign = probe_foreign_file(path)) {
    if (foreign->is_picture) throw Error(path.string() + ": " + foreign->objection());
    return MediaKind::other;
  }
  return is_named(std::string(probe_file(path)).c_str(), video_demuxers) ? MediaKind::video : MediaKind::other;
}

}  // namespace undistort
