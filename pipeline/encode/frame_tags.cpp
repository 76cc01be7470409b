#include "pipeline/encode/frame_tags.h"

extern "C" {
#include <libavutil/parseutils.h>
}
#include <spdlog/fmt/chrono.h>
#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <array>
#include <map>
#include <span>

namespace undistort {
namespace {

using namespace std::string_view_literals;

// Each kind of user data begins with a UUID of its own, which its first four bytes tell apart.
constexpr std::size_t uuid_bytes = 16;
constexpr std::string_view blu_ray_uuid = "\x17\xee\x8c\x60"sv;
constexpr std::array encoder_uuids = {
    "\xdc\x45\xe9\xbd"sv,  // x264
    "\x2c\xa2\xde\x09"sv,  // x265
    "\x59\x94\x8b\x28"sv,  // FFmpeg's VA-API encoders
    "\x47\x56\x4a\xdc"sv,  // Apple's VideoToolbox
};

std::vector<std::string_view> sei_user_data(const AVFrame& frame) {
  std::vector<std::string_view> messages;
  for (const AVFrameSideData* data : std::span(frame.side_data, frame.nb_side_data)) {
    if (data->type == AV_FRAME_DATA_SEI_UNREGISTERED && data->size > uuid_bytes) {
      messages.push_back(bytes_of(data->data, data->size));
    }
  }
  return messages;
}

// As on DV tape: a byte that names the pack, and four of data, mostly in binary-coded decimal.
using DvPacks = std::map<int, std::array<std::uint8_t, 4>>;

DvPacks mdpm_packs(const AVFrame& frame) {
  DvPacks packs;
  for (std::string_view message : sei_user_data(frame)) {
    if (!message.starts_with(blu_ray_uuid) || !message.substr(uuid_bytes).starts_with("MDPM")) continue;
    message.remove_prefix(std::min(message.size(), uuid_bytes + 5));  // The name, and a count.
    for (; message.size() >= 5; message.remove_prefix(5)) {
      std::copy_n(message.begin() + 1, 4, packs[static_cast<std::uint8_t>(message[0])].begin());
    }
  }
  return packs;
}

std::string mdpm_timecode(const std::array<std::uint8_t, 4>& pack) {
  if (pack[1] == 0xff) return "";
  const bool drops_frames = (pack[0] & 0x40) != 0;
  return fmt::format("{:02x}:{:02x}:{:02x}{}{:02x}", pack[3] & 0x3f, pack[2] & 0x7f, pack[1] & 0x7f,
                     drops_frames ? ';' : ':', pack[0] & 0x3f);
}

// The first byte is the time zone: a flag for summer time, a sign, the hours and a half.
std::string mdpm_time(const std::array<std::uint8_t, 4>& date, const std::array<std::uint8_t, 4>& day) {
  const std::string local = fmt::format("{:02x}{:02x}-{:02x}-{:02x}T{:02x}:{:02x}:{:02x}Z", date[1], date[2], date[3],
                                        day[0], day[1], day[2], day[3]);
  std::int64_t time = 0;
  if (av_parse_time(&time, local.c_str(), 0) < 0) return "";
  const int zone = date[0];
  const int half_hours = zone == 0xff ? 0 : (zone & 0x1f) * ((zone & 0x20) != 0 ? -1 : 1);
  return fmt::format("{:%FT%T}.000000Z", fmt::gmtime(time / AV_TIME_BASE - half_hours * 1800));
}

}  // namespace

FrameTags frame_tags(const AVFrame& frame) {
  // FFmpeg reads the timecodes of the codecs' own standards. Encoders that have none write zeros.
  FrameTags tags{.timecode = std::string(tag_value(frame.metadata, "timecode"))};
  if (tags.timecode.find_first_not_of("0:;") == std::string::npos) tags.timecode.clear();

  DvPacks packs = mdpm_packs(frame);
  if (packs.contains(0x13)) tags.timecode = mdpm_timecode(packs[0x13]);
  if (packs.contains(0x18) && packs.contains(0x19)) tags.creation_time = mdpm_time(packs[0x18], packs[0x19]);
  if (packs.contains(0xe0)) {
    const int maker = packs[0xe0][0] << 8 | packs[0xe0][1];
    tags.make = maker == 0x0103   ? "Panasonic"
                : maker == 0x0108 ? "Sony"
                : maker == 0x1011 ? "Canon"
                : maker == 0x1104 ? "JVC"
                                  : "";
  }
  for (int id = 0xe4; tags.make == "Sony" && id <= 0xe6 && packs.contains(id); ++id) {
    tags.model += bytes_of(packs[id].data(), 4);
  }
  tags.model.erase(std::ranges::find_if(tags.model, [](char c) { return c < ' ' || c > '~'; }), tags.model.end());
  tags.has_camera_settings = packs.lower_bound(0x70) != packs.lower_bound(0xe0);
  return tags;
}

bool has_unknown_user_data(const AVFrame& frame) {
  return std::ranges::any_of(sei_user_data(frame), [](std::string_view message) {
    return !message.starts_with(blu_ray_uuid) && std::ranges::count(encoder_uuids, message.substr(0, 4)) == 0;
  });
}

}  // namespace undistort
