#include "pipeline/capture/demuxer.h"

extern "C" {
#include <libavutil/opt.h>
}
#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <utility>

#include "pipeline/capture/key_frames.h"
#include "pipeline/capture/ogg_ending.h"
#include "pipeline/ffmpeg/timing.h"
#include "warp/error.h"

namespace undistort {
namespace {

constexpr const char* indexed_formats = "mov,matroska,avi,nut";

}  // namespace

Demuxer::Demuxer(const std::filesystem::path& path, std::optional<AVRational> rate, const std::stop_token& stop,
                 const std::function<void(const AVFormatContext&)>& on_header)
    : name_(is_standard_stream(path) ? "standard input" : path),
      bytes_(path, name_, ByteStream::Direction::read, stop) {
  open_container(path, rate);
  on_header(*container_);
  watch_.take_complaint();  // An odd header is no harm.
  video_ = &find_film(*container_, name_);
  probe_complaint_ = watch_.take_complaint();
  const std::int64_t start =
      video_->start_time != AV_NOPTS_VALUE ? to_microseconds(video_->start_time, *video_) : container_->start_time;
  if (start != AV_NOPTS_VALUE) origin_ = start;
}

void Demuxer::open_container(const std::filesystem::path& path, std::optional<AVRational> rate) {
  const AVInputFormat& format = probe_format(*bytes_.context(), name_);
  Dictionary options;
  AVFormatContext* container = new_confined_container(*bytes_.context(), options);
  container->opaque = this;
  options.set("export_xmp", "1");  // Otherwise MP4's demuxer hides that there is any.
  if (rate) options.set("framerate", fmt::format("{}/{}", rate->num, rate->den));
  const int result = avformat_open_input(&container, stand_in_name(path).c_str(), &format, options.address());
  if (result < 0 && watch_.take_complaint() == "moov atom not found") {
    throw Error(name_.string() + ": has no index (moov atom), as after an interrupted recording or download");
  }
  check(result, name_, "read");
  container_.reset(container);

  if (is_seekable() || !is_named(format.name, "mov") || container->nb_streams == 0) return;
  const AVIndexEntry* first = avformat_index_get_entry(container->streams[0], 0);
  if (first != nullptr && first->pos < avio_tell(bytes_.context())) {
    throw Error(name_.string() + ": has its index at the end, so it cannot come through a pipe; name the file itself");
  }
}

std::int64_t Demuxer::time_below_zero() const {
  // Elsewhere, sound before zero is an encoder's priming, which is meant to be hidden.
  const bool counts_sound =
      is_named(container_->iformat->name, "mpegts,mpeg") && container_->start_time != AV_NOPTS_VALUE;
  return -std::min<std::int64_t>({0, origin_, counts_sound ? container_->start_time : 0});
}

bool Demuxer::seek(std::int64_t ticks) {
  return av_seek_frame(container_.get(), video_->index, ticks, AVSEEK_FLAG_BACKWARD) >= 0;
}

bool Demuxer::reads_whole_key_frame() {
  const PacketPtr packet = new_packet();
  for (; av_read_frame(container_.get(), packet.get()) >= 0; av_packet_unref(packet.get())) {
    if (packet->stream_index == video_->index) return is_whole_key_frame(*packet, *video_->codecpar);
  }
  return false;
}

void Demuxer::skip_towards(std::int64_t time) {
  if (!is_seekable() || !is_named(container_->iformat->name, indexed_formats)) return;
  bool has_moved = false;
  // Indexes go by decoding time, and other streams may be stored a little ahead.
  for (std::int64_t margin = 2 * AV_TIME_BASE; time - margin > origin_; margin *= 2) {
    const std::int64_t target = from_microseconds(time - margin, *video_);
    if (!seek(target)) break;
    has_moved = true;
    if (reads_whole_key_frame() && seek(target)) return;
  }
  if (!has_moved) return;
  const AVIndexEntry* first = avformat_index_get_entry(video_, 0);
  if (!seek(first != nullptr ? first->timestamp : from_microseconds(origin_, *video_))) {
    throw Error(name_.string() + ": has no key frame before --start that its index leads to");
  }
}

PacketPtr Demuxer::read() {
  PacketPtr packet = new_packet();
  int result = av_read_frame(container_.get(), packet.get());
  // Some demuxers find their feet again after a bad packet.
  for (std::int64_t position = -1; result == AVERROR_INVALIDDATA || result == AVERROR(EAGAIN);) {
    if (result == AVERROR_INVALIDDATA) complaint_ = failure_reason(result);
    if (std::exchange(position, avio_tell(bytes_.context())) >= avio_tell(bytes_.context())) break;
    result = av_read_frame(container_.get(), packet.get());
  }
  if (result == AVERROR(ENOMEM)) check(result, name_, "read");
  if (result < 0) {
    if (bytes_.context()->error < 0) result = bytes_.context()->error;
    if (result != AVERROR_EOF && complaint_.empty()) complaint_ = failure_reason(result);
    return nullptr;
  }

  if ((container_->iformat->flags & AVFMT_TS_DISCONT) != 0) keep_rising(*packet);
  if ((packet->flags & AV_PKT_FLAG_CORRUPT) != 0 && complaint_.empty()) complaint_ = "a packet is incomplete";
  const std::int64_t time = packet_time(*packet);
  if (time != AV_NOPTS_VALUE) {
    reached_ = std::max(
        reached_, to_microseconds(av_sat_add64(time, packet->duration), *container_->streams[packet->stream_index]));
  }
  if (packet->pos >= 0) {
    last_position_ = packet->pos;
    last_size_ = packet->size;
  }
  return packet;
}

void Demuxer::keep_rising(AVPacket& packet) {
  constexpr std::int64_t tolerance = AV_TIME_BASE / 2;
  if (packet.dts == AV_NOPTS_VALUE) return;
  const AVStream& stream = *container_->streams[packet.stream_index];
  clocks_.resize(container_->nb_streams);
  StreamClock& clock = clocks_[packet.stream_index];
  const std::int64_t time = to_microseconds(packet.dts, stream);
  if (clock.next != AV_NOPTS_VALUE && time + clock.offset < clock.next - tolerance) {
    // The first stream to meet a jump sets the offset for all, which keeps them in step.
    if (clock.offset == latest_offset_) latest_offset_ = reached_ - time;
    clock.offset = latest_offset_;
  }
  clock.next = time + clock.offset;
  shift_packet(packet, from_microseconds(clock.offset, stream));
}

std::string Demuxer::take_complaint() {
  std::string logged = watch_.take_complaint();
  std::string seen = std::exchange(complaint_, {});
  return logged.empty() ? seen : logged;
}

std::string Demuxer::read_failure() const {
  const int error = bytes_.context()->error;
  return error < 0 && error != AVERROR_EOF && error != AVERROR_EXIT ? failure_reason(error) : "";
}

// These formats declare no length, but come in units of a known size.
bool Demuxer::ends_within_a_unit() const {
  const std::int64_t tail = avio_tell(bytes_.context()) - last_position_;
  if (is_named(container_->iformat->name, "yuv4mpegpipe")) return tail > last_size_;
  std::int64_t unit = 0;
  return is_named(container_->iformat->name, "mpegts") &&
         av_opt_get_int(container_->priv_data, "ts_packetsize", 0, &unit) >= 0 && unit > 0 && tail % unit != 0;
}

std::string Demuxer::shortfall() const {
  const char* format = container_->iformat->name;
  if (ends_within_a_unit()) return "the last frame is cut short";
  if (reached_ == AV_NOPTS_VALUE) return probe_complaint_;
  if (is_named(format, "ogg") && is_seekable() && lacks_ogg_ending(*bytes_.context())) {
    return fmt::format("it is cut off after {:.2f} s, before its last page", (reached_ - origin_) * 1e-6);
  }

  std::int64_t declared =
      container_->duration_estimation_method == AVFMT_DURATION_FROM_STREAM ? container_->duration : 0;
  std::int64_t tolerance = AV_TIME_BASE;  // A last frame's duration may not be stored.
  if (is_named(format, "avi")) {
    // Its demuxer scales the duration down to fit a short file, but leaves the count of ticks.
    constexpr std::int64_t streamed_length = 1 << 30;
    declared = video_->nb_frames < streamed_length ? to_microseconds(video_->nb_frames, *video_) : 0;
    if (video_->duration < video_->nb_frames) tolerance = 0;
  }
  // A duration may or may not count from the start time; the smaller claim raises no false alarm.
  const std::int64_t found = reached_ - std::min<std::int64_t>(origin_, 0);

  // MP4's demuxer reports each sample that its index lacks data for, and its edit lists may end in a pause.
  if (declared <= 0 || found >= declared - tolerance - 1 || is_named(format, "mov,gif,apng")) {
    return probe_complaint_.empty() ? ""
                                    : fmt::format("{}, within the {:.2f} s that could be read", probe_complaint_,
                                                  (reached_ - origin_) * 1e-6);
  }
  return fmt::format("it ends at {:.2f} s of the {:.2f} s that it declares", found * 1e-6, declared * 1e-6);
}

}  // namespace undistort
