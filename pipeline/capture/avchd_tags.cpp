#include "pipeline/capture/avchd_tags.h"

extern "C" {
#include <libavutil/parseutils.h>
#include <libavutil/timecode.h>
}
#include <spdlog/fmt/chrono.h>
#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <array>
#include <map>

#include "pipeline/ffmpeg/timing.h"

namespace undistort {
namespace {

// As on DV tape: a byte that names the pack, and four of data, mostly in binary-coded decimal.
using DvPack = std::array<std::uint8_t, 4>;

std::map<int, DvPack> mdpm_packs(std::string_view packet) {
  using namespace std::string_view_literals;
  constexpr std::string_view mark = "\x17\xee\x8c\x60\xf8\x4d\x11\xd9\x8c\xd6\x08\0\x20\x0c\x9a\x66MDPM"sv;
  constexpr std::size_t longest_message = 2000;
  const std::size_t at = packet.find(mark);
  if (at == packet.npos) return {};
  std::string message(packet.substr(at + mark.size(), longest_message));
  // H.264's emulation prevention bytes.
  for (std::size_t i = 0; (i = message.find("\0\0\3"sv, i)) != message.npos; i += 2) message.erase(i + 2, 1);

  std::map<int, DvPack> packs;
  const std::size_t count = message.empty() ? 0 : static_cast<std::uint8_t>(message[0]);
  for (std::size_t i = 1; i + 5 <= std::min(message.size(), 1 + 5 * count); i += 5) {
    std::copy_n(&message[i + 1], 4, packs[static_cast<std::uint8_t>(message[i])].begin());
  }
  return packs;
}

// Of the frame that is shown this many before the pack's own.
std::string mdpm_timecode(const DvPack& pack, AVRational rate, std::int64_t frames_before) {
  const auto decimal = [](int digits) { return digits / 16 * 10 + digits % 16; };
  // At 50 or 60 frames a second it counts pairs. Cameras of 25 leave the flag for dropped numbers set.
  const int frames = decimal(pack[0] & 0x3f) * (av_q2d(rate) > 31 ? 2 : 1);
  const int flags = (pack[0] & 0x40) != 0 && rate.num % 30000 == 0 ? AV_TIMECODE_FLAG_DROPFRAME : 0;
  AVTimecode timecode{};
  if (pack[1] == 0xff ||
      av_timecode_init_from_components(&timecode, rate, flags, decimal(pack[3] & 0x3f), decimal(pack[2] & 0x7f),
                                       decimal(pack[1] & 0x7f), frames, nullptr) < 0) {
    return "";
  }
  std::array<char, AV_TIMECODE_STR_SIZE> text{};
  return av_timecode_make_string(&timecode, text.data(),
                                 -static_cast<int>(std::clamp<std::int64_t>(frames_before, 0, timecode.start)));
}

// In UTC. The first byte is the time zone: a flag for summer time, a sign, and the half hours.
std::string mdpm_time(const DvPack& date, const DvPack& day) {
  const std::string local = fmt::format("{:02x}{:02x}-{:02x}-{:02x}T{:02x}:{:02x}:{:02x}Z", date[1], date[2], date[3],
                                        day[0], day[1], day[2], day[3]);
  std::int64_t time = 0;
  if (av_parse_time(&time, local.c_str(), 0) < 0) return "";
  const int zone = date[0];
  const int half_hours = zone == 0xff ? 0 : (zone & 0x1f) * ((zone & 0x20) != 0 ? -1 : 1);
  return fmt::format("{:%FT%T}.000000Z", fmt::gmtime(time / AV_TIME_BASE - half_hours * 1800));
}

std::string mdpm_make(const DvPack& pack) {
  const std::map<int, std::string> makes = {
      {0x0103, "Panasonic"}, {0x0108, "Sony"}, {0x1011, "Canon"}, {0x1104, "JVC"}};
  const auto found = makes.find(pack[0] << 8 | pack[1]);
  return found != makes.end() ? found->second : "";
}

}  // namespace

bool adopt_avchd_tags(const AVPacket& key_frame, std::int64_t origin, AVRational rate, AVFormatContext& container) {
  AVStream& video = *container.streams[key_frame.stream_index];
  if (video.codecpar->codec_id != AV_CODEC_ID_H264) return false;
  std::map<int, DvPack> packs = mdpm_packs(bytes_of(key_frame.data, key_frame.size));
  const auto set = [](AVDictionary*& tags, const char* key, const std::string& value) {
    if (!value.empty()) av_dict_set(&tags, key, value.c_str(), AV_DICT_DONT_OVERWRITE);
  };
  if (packs.contains(0x13)) {
    const std::int64_t since =
        key_frame.pts != AV_NOPTS_VALUE ? av_sat_sub64(to_microseconds(key_frame.pts, video), origin) : 0;
    set(video.metadata, "timecode",
        mdpm_timecode(packs[0x13], rate, rescale_time(since, microseconds, av_inv_q(rate))));
  }
  if (packs.contains(0x18) && packs.contains(0x19))
    set(container.metadata, "creation_time", mdpm_time(packs[0x18], packs[0x19]));
  const std::string make = packs.contains(0xe0) ? mdpm_make(packs[0xe0]) : "";
  std::string model;
  for (int id = 0xe4; make == "Sony" && id <= 0xe6 && packs.contains(id); ++id) model += bytes_of(packs[id].data(), 4);
  model.erase(std::ranges::find_if(model, [](char c) { return c < ' ' || c > '~'; }), model.end());
  set(container.metadata, "make", make);
  set(container.metadata, "model", model);
  return packs.lower_bound(0x70) != packs.lower_bound(0xe0);
}

}  // namespace undistort
