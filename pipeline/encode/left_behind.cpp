#include "pipeline/encode/left_behind.h"

extern "C" {
#include <libavutil/intreadwrite.h>
}
#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <array>
#include <set>
#include <span>

#include "pipeline/encode/carried_streams.h"
#include "pipeline/ffmpeg/compat.h"

namespace undistort {
namespace {

// For each place in an MP4 file: the boxes that FFmpeg reads, and those that hold only padding, a player's preferences
// or the old file's layout. '@' stands for the copyright sign.
constexpr const char* known_file_boxes = "ftyp,mdat,free,skip,wide,junk,pnot,PICT,pdin,sidx,ssix,styp,prft,mfra";
constexpr const char* known_movie_boxes = "mvhd,trak,mvex,meta,iods,free,skip,cmov";
constexpr const char* known_user_boxes =
    "meta,free,skip,chpl,loci,XMP_,FIRM,HMMT,manu,modl,cprt,desc,gnre,keyw,name,hnti,WLOC,LOOP,SelO,AllF,@ART,@PRD,@"
    "alb,"
    "@aut,@chp,@cmt,@com,@cpy,@day,@dir,@dis,@ed1,@enc,@fmt,@gen,@grp,@hst,@inf,@lyr,@mak,@mod,@nam,@ope,@prd,@prf,@"
    "req,"
    "@src,@st3,@swr,@too,@trk,@url,@wrn,@wrt,@xyz";

class UnreadBoxes {
 public:
  // It leaves the reading position where it was.
  explicit UnreadBoxes(AVIOContext& file) : file_(file) {
    const std::int64_t position = avio_tell(&file);
    walk(0, avio_size(&file), known_file_boxes);
    avio_seek(&file, position, SEEK_SET);
  }

  std::set<std::string> types;
  bool has_trailer = false;  // Bytes after the last box, where Insta360 keeps its gyroscope's data.

 private:
  void walk(std::int64_t at, std::int64_t end, const char* known) {
    constexpr std::uint32_t xmp_uuid = 0xbe7acfcb;  // FFmpeg does read that one.
    for (std::array<std::uint8_t, 16> header{}; end - at >= 8 && boxes_left_-- > 0;) {
      if (avio_seek(&file_, at, SEEK_SET) < 0 || avio_read(&file_, header.data(), header.size()) < 8) return;
      std::string type(bytes_of(header.data() + 4, 4));
      std::ranges::replace(type, '\xa9', '@');
      const std::int64_t stated = AV_RB32(header.data());
      const std::int64_t size = stated == 1 ? AV_RB64(header.data() + 8) : stated == 0 ? end - at : stated;
      const bool is_box = size >= 8 && std::ranges::all_of(type, [](char c) { return c >= ' ' && c <= '~'; });
      if (!is_box || size > end - at) {
        // A box that is cut off, or zeros, are damage or padding.
        has_trailer |=
            known == known_file_boxes && AV_RB64(header.data()) != 0 && !is_named(type.c_str(), "mdat,moov,moof");
        return;
      }
      if (type == "moof") return;  // Thousands may follow.
      if (type == "moov" && known == known_file_boxes) {
        walk(at + 8, at + size, known_movie_boxes);
      } else if (type == "udta" && known != known_user_boxes) {
        walk(at + 8, at + size, known_user_boxes);
      } else if (size > 8 && !is_named(type.c_str(), known) &&
                 !(type == "uuid" && AV_RB32(header.data() + 8) == xmp_uuid)) {
        types.insert(type);
      }
      at += size;
    }
  }

  AVIOContext& file_;
  int boxes_left_ = 256;
};

// As in Apple's spatial video (MV-HEVC), HEVC with alpha, and 3D Blu-ray (MVC). Only the base layer is decoded.
bool has_further_layers(const AVCodecParameters& video) {
  using namespace std::string_view_literals;
  const std::string_view header = bytes_of(video.extradata, video.extradata_size);
  if (video.codec_id == AV_CODEC_ID_H264) return header.find("mvcC") != header.npos;
  if (video.codec_id != AV_CODEC_ID_HEVC) return false;
  // The video parameter set: its NAL header, two bytes with vps_max_layers_minus1, and two reserved ones.
  for (std::size_t at = header.find("\x40\x01"sv); at != header.npos; at = header.find("\x40\x01"sv, at + 1)) {
    if (header.size() - at >= 6 && header.substr(at + 4, 2) == "\xff\xff")
      return (AV_RB16(&header[at + 2]) & 0x3f0) != 0;
  }
  return false;
}

// Each kind of user data begins with a UUID of its own.
bool has_unknown_user_data(const AVFrame& frame) {
  constexpr std::array<std::uint32_t, 5> known = {
      0xdc45e9bd,  // x264's settings
      0x2ca2de09,  // x265's
      0x59948b28,  // FFmpeg's VA-API encoders'
      0x47564adc,  // Apple's VideoToolbox's
      0x17ee8c60,  // AVCHD's tags, which the source reads
  };
  return std::ranges::any_of(std::span(frame.side_data, frame.nb_side_data), [&](const AVFrameSideData* data) {
    return data->type == AV_FRAME_DATA_SEI_UNREGISTERED && data->size > 16 &&
           std::ranges::count(known, AV_RB32(data->data)) == 0;
  });
}

void list_unread_tags(const SinkSetup& setup, std::vector<std::string>& parts) {
  AVIOContext* file = setup.source.container->pb;
  if (setup.source.is_from("mov") && file != nullptr && file->seekable != 0) {
    const UnreadBoxes unread(*file);
    if (!unread.types.empty()) {
      parts.push_back(fmt::format("{} ({})", unread.types.contains("GPMF") ? "GoPro's header" : "the maker's own boxes",
                                  fmt::join(unread.types, " ")));
    }
    if (unread.has_trailer) parts.emplace_back("the trailer after its last box");
  }
  if (setup.source.has_camera_settings) parts.emplace_back("the camera's settings for each frame (AVCHD)");
  if (has_unknown_user_data(setup.first)) parts.emplace_back("user data in its SEI messages");
}

// Whether a tag says more than who wrote the file.
bool has_own_tags(const SinkSetup& setup) {
  return !tag_value(setup.source.video->metadata, "timecode").empty() ||
         std::ranges::any_of(tag_list(setup.source.container->metadata), [](const auto& tag) {
           return !is_named(tag.first.c_str(), "major_brand,minor_version,compatible_brands,encoder,ENCODER,software");
         });
}

}  // namespace

void name_left_behind(const SinkSetup& setup, const std::string& encoder) {
  const AVStream* video = setup.source.video;
  if (video == nullptr) return;
  const auto has = [&](AVFrameSideDataType type) { return !frame_side_data(setup.first, type).empty(); };
  std::vector<std::string> parts;
  if (has_further_layers(*video->codecpar))
    parts.emplace_back("the video's second layer (the other eye of a spatial video, or alpha)");
  if (!stream_side_data(*video, AV_PKT_DATA_DOVI_CONF).empty()) parts.emplace_back("Dolby Vision's metadata");
  if (has(AV_FRAME_DATA_DYNAMIC_HDR_PLUS) && encoder != "libvpx-vp9") parts.emplace_back("the HDR10+ metadata");
  if (!stream_side_data(*video, AV_PKT_DATA_SPHERICAL).empty()) parts.emplace_back("the mark of a 360-degree video");
  if (has(AV_FRAME_DATA_A53_CC) && !setup.drops(Extra::subtitles) &&
      !is_named(encoder.c_str(), "libx264,libx264rgb,mpeg2video,h264_nvenc,hevc_nvenc")) {
    parts.emplace_back("closed captions, which --codec libx264 would keep");
  }
  if (!setup.drops(Extra::tags)) list_unread_tags(setup, parts);
  if (!parts.empty()) {
    setup.source.omissions->add(fmt::format("{}: leaving out {}", setup.source.name.string(), fmt::join(parts, "; ")));
  }
}

void report_all_but_pictures(const SinkSetup& setup) {
  const AVFormatContext* container = setup.source.container;
  if (container == nullptr) return;
  std::set<Extra> kinds;
  for (const AVStream* stream : std::span(container->streams, container->nb_streams)) {
    if (stream != setup.source.video) kinds.insert(extra_kind(*stream));
  }
  if (container->nb_chapters > 0) kinds.insert(Extra::chapters);
  if (has_own_tags(setup)) kinds.insert(Extra::tags);
  std::vector<std::string_view> names;
  for (const Extra kind : kinds) {
    if (!setup.drops(kind)) names.push_back(extra_name(kind));
  }
  if (names.empty()) return;
  setup.source.omissions->add(
      fmt::format("{}: holds only pictures; left out: {}", setup.name().string(), fmt::join(names, ", ")));
}

}  // namespace undistort
