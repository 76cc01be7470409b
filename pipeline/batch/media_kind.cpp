#include "pipeline/batch/media_kind.h"

#include "pipeline/stills/still_codec.h"
#include "warp/error.h"

namespace undistort {
namespace {

// A file with one of these that cannot be read is damaged, rather than something else.
constexpr const char* video_extensions =
    "mp4,m4v,mov,qt,mkv,webm,avi,m2ts,mpg,mpeg,m2v,vob,wmv,flv,3gp,mxf,ogv,y4m,nut,ivf,dv,gif,apng,h264,264,h265,265,"
    "hevc,mjpeg,mjpg,lrv,insv";
// Labels and sidecars, which may be as many as the pictures; and sound in the containers that video uses.
constexpr const char* other_extensions =
    "txt,json,jsonl,xml,xmp,yaml,yml,csv,md,npy,npz,bin,pkl,pcd,ply,m4a,m4b,mka,wma,ogg,oga,opus,weba";
constexpr const char* video_demuxers = "mov,matroska,avi,mpegts,mpeg,mxf,flv,asf,nut,yuv4mpegpipe";

bool has_extension_among(const std::filesystem::path& name, const char* extensions) {
  return av_match_ext(stand_in_name(name).c_str(), extensions) != 0;
}

}  // namespace

MediaKind media_kind_of_name(const std::filesystem::path& name) {
  if (has_extension_among(name, video_extensions)) return MediaKind::video;
  // FFmpeg takes these for pictures, but they are bare samples or disk images.
  if (has_extension_among(name, "raw,yuv,img")) return MediaKind::other;
  const AVCodecID codec = still_codec_for_name(name);
  if (codec == AV_CODEC_ID_NONE) return MediaKind::other;
  return codec == AV_CODEC_ID_MJPEG ? MediaKind::jpeg : codec == AV_CODEC_ID_WEBP ? MediaKind::webp : MediaKind::still;
}

MediaKind media_kind_of_file(const std::filesystem::path& path) {
  if (has_extension_among(path, other_extensions)) return MediaKind::other;
  if (const MediaKind kind = media_kind_of_name(path); kind != MediaKind::other) return kind;
  try {
    return is_named(std::string(probe_file(path)).c_str(), video_demuxers) ? MediaKind::video : MediaKind::other;
  } catch (const Error&) {
    return MediaKind::other;
  }
}

}  // namespace undistort
