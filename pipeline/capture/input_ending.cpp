#include "pipeline/capture/input_ending.h"

extern "C" {
#include <libavutil/intreadwrite.h>
#include <libavutil/opt.h>
}
#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "pipeline/ffmpeg/timing.h"

namespace undistort {
namespace {

using namespace std::string_view_literals;

// Their packets end with a stop bit or a marker.
constexpr const char* nonzero_ending_codecs = "h264,hevc,av1,aac,png";
// Their packets begin with a header, so none is all zeros.
constexpr const char* headed_codecs =
    "h264,hevc,av1,aac,png,vp8,vp9,mpeg1video,mpeg2video,mpeg4,mjpeg,prores,dnxhd,dvvideo,ffv1,ac3,eac3,mp2,mp3,dts,"
    "flac,"
    "alac";
constexpr std::int64_t shortest_zero_run = 16;

std::int64_t zeros_at_end(std::string_view bytes) { return std::ssize(bytes) - (bytes.find_last_not_of('\0') + 1); }

bool ends_with_last_ogg_page(std::string_view tail) {
  constexpr std::size_t header_bytes = 27;  // The last counts the segments, whose lengths follow.
  constexpr std::size_t flags_at = 5;
  constexpr int end_of_stream = 4;
  const std::size_t at = tail.rfind("OggS\0"sv);
  if (at == tail.npos || tail.size() - at < header_bytes) return false;
  const auto* lengths = reinterpret_cast<const std::uint8_t*>(tail.data() + at + header_bytes);
  const std::size_t segments = lengths[-1];
  const std::size_t present = tail.size() - at - header_bytes;
  return (tail[at + flags_at] & end_of_stream) != 0 && present >= segments &&
         present >= std::accumulate(lengths, lengths + segments, segments);
}

// `rest` follows a fragmented MP4 file's last sample.
bool begins_unfinished_fragment(std::string_view rest) {
  while (rest.size() >= 8) {
    const std::string type(rest.substr(4, 4));
    const std::size_t size = AV_RB32(rest.data());
    if (!is_named(type.c_str(), "moof,styp,sidx,prft,emsg") || size < 8) return false;
    if (size >= rest.size() || (type == "moof" && size + 8 >= rest.size())) return true;
    rest.remove_prefix(size);
  }
  return !rest.empty();
}

// Each FLV tag is followed by its own length. `most` is the number of bytes from the last packet's tag on.
bool ends_with_whole_flv_tag(std::string_view tail, std::size_t most) {
  constexpr std::size_t header_bytes = 11;
  const std::size_t length = tail.size() >= 4 ? AV_RB32(tail.data() + tail.size() - 4) : 0;
  if (length < header_bytes || length + 4 > most) return false;
  return length + 4 > tail.size() || header_bytes + AV_RB24(tail.data() + tail.size() - length - 3) == length;
}

// A program stream is a row of packs, each a header and then packets that state their lengths.
bool ends_within_pes_packet(std::string_view tail) {
  std::size_t at = tail.rfind("\0\0\1\xba"sv);
  if (at == tail.npos) return false;
  if (tail.size() - at < 14) return tail.size() - at != 12;
  const bool is_mpeg2 = (tail[at + 4] & 0xc0) == 0x40;
  at += is_mpeg2 ? 14 + (tail[at + 13] & 7) : 12;
  while (at + 6 <= tail.size() && tail.substr(at).starts_with("\0\0\1"sv)) at += 6 + AV_RB16(tail.data() + at + 4);
  return at > tail.size();
}

// The size in bytes that a file's header states. It is 0 or all ones if the writer could not seek back to set it.
std::int64_t declared_size(const char* format, std::string_view head) {
  if (is_named(format, "avi") && head.size() >= 8) {
    const std::uint32_t size = AV_RL32(head.data() + 4);
    return size < INT32_MAX ? size : 0;
  }
  if (is_named(format, "asf")) {
    const std::size_t at = head.find("\xa1\xdc\xab\x8c\x47\xa9\xcf\x11"sv);  // The file properties.
    const bool is_stated = at != head.npos && head.size() - at >= 92 && (head[at + 88] & 1) == 0;
    return is_stated ? static_cast<std::int64_t>(AV_RL64(head.data() + at + 40)) : 0;
  }
  constexpr std::string_view flv_key =
      "\0\x08"
      "filesize\0"sv;
  const std::size_t at = is_named(format, "flv") ? head.find(flv_key) : head.npos;
  if (at == head.npos || head.size() - at < flv_key.size() + 8) return 0;
  const auto size = std::bit_cast<double>(std::uint64_t{AV_RB64(head.data() + at + flv_key.size())});
  return size > 0 && size < 1e15 ? static_cast<std::int64_t>(size) : 0;
}

}  // namespace

std::string InputEnding::note(const AVPacket& packet) {
  const AVStream& stream = *container_.streams[packet.stream_index];
  const char* codec = avcodec_get_name(stream.codecpar->codec_id);
  if (const std::int64_t time = packet_time(packet); time != AV_NOPTS_VALUE) {
    reached_ = std::max(reached_, to_microseconds(av_sat_add64(time, packet.duration), stream));
  }
  ++packets_;
  packet_bytes_ += packet.size;
  if (packet.pos >= last_position_) {
    last_position_ = packet.pos;
    last_size_ = packet.size;
    // NUT's demuxer allocates the stated size, and shrinks the packet without a word if less is there.
    is_last_short_ = is("nut") && packet.buf != nullptr &&
                     packet.buf->size > static_cast<std::size_t>(packet.size) + AV_INPUT_BUFFER_PADDING_SIZE;
  }
  if ((packet.flags & AV_PKT_FLAG_CORRUPT) != 0) return "a packet is incomplete";
  const std::int64_t zeros = zeros_at_end(bytes_of(packet.data, packet.size));
  if (zeros < shortest_zero_run) return "";
  if (is_named(codec, nonzero_ending_codecs))
    nonzero_end_ = std::max(nonzero_end_, (packet.pos >= 0 ? packet.pos : last_position_) + packet.size);
  return zeros == packet.size && is_named(codec, headed_codecs) ? fmt::format("a packet of its {} is all zeros", codec)
                                                                : "";
}

bool InputEnding::ends_within_a_unit(const Ends& ends) const {
  const std::int64_t last_bytes = ends.size - last_position_;
  if (is("yuv4mpegpipe")) return last_bytes > last_size_;
  if (is("nut")) return is_last_short_ && last_bytes == last_size_;
  if (is("obu")) return packet_bytes_ < ends.size;
  if (is("mpeg")) return ends_within_pes_packet(ends.tail);
  if (is("flv")) return !ends_with_whole_flv_tag(ends.tail, last_bytes);
  std::int64_t unit = 0;
  return is("mpegts") && av_opt_get_int(container_.priv_data, "ts_packetsize", 0, &unit) >= 0 && unit > 0 &&
         last_bytes % unit != 0;
}

// Recorders pad finished files with zeros, so those count only where the format wants data, or has no other end.
bool InputEnding::has_lost_data_to_zeros(const Ends& ends) const {
  constexpr std::int64_t longest_transport_packet = 204;
  constexpr std::int64_t longest_padding = 4096;  // Program streams are padded by the sector.
  if (ends.zeros < shortest_zero_run) return false;
  // MPEG's packets are spread over more bytes than they have, between those of other streams.
  const std::int64_t spread = is("mpegts,mpeg") ? std::ssize(ends.tail) : 0;
  if (nonzero_end_ > 0 && nonzero_end_ + spread > ends.size - ends.zeros) return true;
  if (is("mpegts")) return ends.zeros > longest_transport_packet;
  if (is("mpeg,mpegvideo,m4v")) return ends.zeros > longest_padding;
  return is("flv,nut,ivf,obu,rm,mjpeg,mpjpeg");
}

std::string InputEnding::missing_trailer(const Ends& ends) const {
  const std::string_view tail = ends.tail;
  if (is("ogg") && !ends_with_last_ogg_page(tail)) return "its last page";
  // Newer demuxers put the trailer into the last packet.
  if (is("gif") && !ends.rest.starts_with(';') && !tail.substr(0, tail.size() - ends.zeros).ends_with("\0;"sv)) {
    return "its trailer";
  }
  if (is("apng") && tail.rfind("IEND") == tail.npos && ends.rest.find("IEND") == tail.npos) return "its IEND chunk";
  const bool is_all_read = container_.pb->seekable != 0 || container_.pb->eof_reached != 0;
  if (is_all_read && ends.size < declared_size(container_.iformat->name, ends.head)) return "the size that it declares";
  // Some writers count an IVF file's frames, and others its ticks.
  if (is("ivf") && ends.head.size() >= 28) {
    const std::int64_t length = AV_RL32(ends.head.data() + 24);
    const bool is_short =
        length > packets_ && static_cast<double>(length) > 1.02 * from_microseconds(reached_, video_) + 1;
    if (is_short && length != UINT32_MAX) return "the length that it declares";
  }

  const bool is_fragmented = is("mov") && avformat_index_get_entries_count(&video_) > video_.nb_frames;
  if (!is_fragmented || tail.rfind("mfro") != tail.npos) return "";
  const bool is_zeroed = ends.zeros > 0 && ends.size > last_position_ + last_size_ &&
                         ends.zeros >= std::min(std::ssize(tail), ends.size - last_position_ - last_size_);
  return is_zeroed || begins_unfinished_fragment(ends.rest) ? "the end of a fragment" : "";
}

std::string InputEnding::missing_length(bool ends_in_zeros) const {
  // MP4's demuxer reports each sample that its index lacks data for, and its edit lists may end in a pause.
  if (reached_ == AV_NOPTS_VALUE || is("mov,gif,apng")) return "";
  std::int64_t declared = container_.duration_estimation_method == AVFMT_DURATION_FROM_STREAM ? container_.duration : 0;
  // A last frame's duration may not be stored.
  const std::int64_t frame =
      video_.r_frame_rate.num > 0 ? rescale_time(1, av_inv_q(video_.r_frame_rate), microseconds) : 0;
  std::int64_t tolerance = is("mxf") ? frame / 2 : ends_in_zeros && is("asf") ? 2 * frame : AV_TIME_BASE;
  if (is("avi")) {
    // Its demuxer scales the duration down to fit a short file, but leaves the count of ticks.
    constexpr std::int64_t streamed_length = 1 << 30;
    declared = video_.nb_frames < streamed_length ? to_microseconds(video_.nb_frames, video_) : 0;
    if (video_.duration < video_.nb_frames || ends_in_zeros) tolerance = 0;
  }
  // A duration may or may not count from the start time; the smaller claim raises no false alarm.
  const std::int64_t found =
      reached_ - (container_.start_time != AV_NOPTS_VALUE ? std::min<std::int64_t>(container_.start_time, 0) : 0);
  if (declared <= 0 || found >= declared - tolerance - 1) return "";
  return fmt::format("it ends at {:.2f} s of the {:.2f} s that it declares", found * 1e-6, declared * 1e-6);
}

std::string InputEnding::shortfall(const ByteStream* bytes) const {
  constexpr std::size_t end_bytes = 1 << 16;  // Enough for any Ogg page.
  constexpr std::size_t longest_index = 16 << 20;
  if (bytes == nullptr || bytes->size() <= 0) return missing_length(false);
  // These formats stop at their own end, whatever follows.
  const bool is_closed = is("mov,matroska,gif,apng,flv,asf");
  Ends ends{.size = bytes->size(),
            .head = bytes->bytes_at(0, end_bytes),
            .tail = bytes->bytes_at(std::max<std::int64_t>(0, bytes->size() - end_bytes), end_bytes),
            .rest = is_closed ? bytes->bytes_at(last_position_ + last_size_, longest_index) : ""};
  ends.zeros = zeros_at_end(ends.tail);

  const std::int64_t start = container_.start_time != AV_NOPTS_VALUE ? container_.start_time : 0;
  const double seconds = reached_ != AV_NOPTS_VALUE ? av_sat_sub64(reached_, start) * 1e-6 : 0;
  constexpr std::size_t signature_bytes = 10;
  if (packets_ > 0 && ends.rest.find(ends.head.substr(0, signature_bytes)) != std::string::npos) {
    return fmt::format("another file is joined to it after {:.2f} s, which cannot be read", seconds);
  }
  if (has_lost_data_to_zeros(ends)) return fmt::format("it holds only zeros after {:.2f} s", seconds);
  if (ends_within_a_unit(ends)) return "the last frame is cut short";
  if (const std::string trailer = missing_trailer(ends); !trailer.empty()) {
    return fmt::format("it is cut off after {:.2f} s, before {}", seconds, trailer);
  }
  return missing_length(ends.zeros >= shortest_zero_run);
}

}  // namespace undistort
