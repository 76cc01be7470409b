#include "pipeline/capture/entry_points.h"

#include <algorithm>
#include <vector>

#include "pipeline/capture/key_frames.h"
#include "pipeline/stills/jpeg_layout.h"

namespace undistort {
namespace {

constexpr std::size_t max_parameter_sets = 256;

std::vector<std::string_view> nal_units(std::string_view bytes, std::size_t length_bytes) {
  std::vector<std::string_view> units;
  while (length_bytes > 0 && bytes.size() > length_bytes) {
    std::size_t length = 0;
    for (const char byte : bytes.substr(0, length_bytes)) length = length << 8 | static_cast<std::uint8_t>(byte);
    units.push_back(bytes.substr(length_bytes, length));
    bytes.remove_prefix(length_bytes + units.back().size());
  }
  constexpr std::string_view start_code("\0\0\1", 3);
  for (std::size_t at = length_bytes == 0 ? bytes.find(start_code) : bytes.npos; at != bytes.npos;) {
    bytes.remove_prefix(at + start_code.size());
    at = bytes.find(start_code);
    const std::string_view unit = bytes.substr(0, at);
    units.push_back(unit.substr(0, unit.find_last_not_of('\0') + 1));
  }
  std::erase(units, "");
  return units;
}

struct UnitRole {
  bool is_parameter_set;
  Entry entry;
};

UnitRole h264_role(std::uint8_t header) {
  const int type = header & 0x1f;
  return {type == 7 || type == 8, type == 5 ? Entry::closed : Entry::none};
}

UnitRole hevc_role(std::uint8_t header) {
  const int type = header >> 1 & 0x3f;
  const Entry entry = type == 21                 ? Entry::open     // CRA
                      : type == 19 || type == 20 ? Entry::closed   // IDR
                      : type >= 6 && type <= 9   ? Entry::leading  // RADL, RASL
                                                 : Entry::none;
  return {type >= 32 && type <= 34, entry};
}

}  // namespace

EntryFinder::EntryFinder(const AVCodecParameters& parameters)
    : parameters_(parameters), knows_display_order_(parameters.video_delay == 0) {
  const int place = parameters.codec_id == AV_CODEC_ID_H264 ? 4 : 21;  // In avcC and hvcC.
  if (parameters.extradata_size > place && parameters.extradata[0] == 1) {
    length_bytes_ = (parameters.extradata[place] & 3) + 1;
  }
}

Entry EntryFinder::classify(const AVPacket& packet) {
  if (parameters_.codec_id == AV_CODEC_ID_MJPEG) {
    // A field, or a picture without tables, depends on the one before.
    const std::optional<JpegLayout> layout = read_jpeg_layout(bytes_of(packet.data, packet.size));
    return layout && layout->has_quantisers && layout->size.height == parameters_.height ? Entry::closed : Entry::none;
  }
  // Where packets do not have their frames' times, FFmpeg infers those from the packets that follow.
  is_splittable_ &=
      packet.pts != AV_NOPTS_VALUE && av_packet_get_side_data(&packet, AV_PKT_DATA_NEW_EXTRADATA, nullptr) == nullptr;
  knows_display_order_ |= packet.pts != packet.dts;
  const bool has_units = parameters_.codec_id == AV_CODEC_ID_H264 || parameters_.codec_id == AV_CODEC_ID_HEVC;
  const Entry entry = has_units                                 ? classify_units(packet)
                      : is_whole_key_frame(packet, parameters_) ? Entry::closed
                                                                : Entry::none;
  return entry == Entry::leading || (is_splittable_ && knows_display_order_) ? entry : Entry::none;
}

Entry EntryFinder::classify_units(const AVPacket& packet) {
  Entry entry = Entry::none;
  std::set<std::string_view> carried;
  for (const std::string_view unit : nal_units(bytes_of(packet.data, packet.size), length_bytes_)) {
    const UnitRole role = (parameters_.codec_id == AV_CODEC_ID_H264 ? h264_role : hevc_role)(unit.front());
    if (role.is_parameter_set) carried.insert(unit);
    if (entry == Entry::none) entry = role.entry;
  }
  if (is_splittable_) parameter_sets_.insert(carried.begin(), carried.end());
  is_splittable_ &= parameter_sets_.size() <= max_parameter_sets;
  // A new decoder has only the sets in the file's header and in this packet.
  return entry == Entry::leading || carried.size() == parameter_sets_.size() ? entry : Entry::none;
}

}  // namespace undistort
