#include "pipeline/capture/demuxer.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <utility>

#include "pipeline/capture/joined_matroska.h"
#include "pipeline/capture/key_frames.h"
#include "pipeline/capture/source.h"
#include "pipeline/ffmpeg/timing.h"
#include "warp/error.h"
#include "warp/stopwatch.h"

namespace undistort {
namespace {

constexpr const char* indexed_formats = "mov,matroska,avi,nut";

}  // namespace

Demuxer::Demuxer(const std::filesystem::path& path, const RunSettings& settings, const std::stop_token& stop,
                 const std::function<void(const AVFormatContext&)>& on_header)
    : name_(is_standard_stream(path) ? "standard input" : path),
      bytes_(path, name_, ByteStream::Direction::read, stop) {
  open_container(path, requested_rate(settings));
  on_header(*container_);
  watch_.take_complaint();  // An odd header is no harm.
  video_ = &find_film(*container_, settings, name_);
  probe_complaint_ = watch_.take_complaint();
  ending_.emplace(*container_, *video_);
  find_origin();
}

// FFmpeg goes by the first packet, whose time may be the one that is wrong.
void Demuxer::find_origin() {
  const std::int64_t start =
      video_->start_time != AV_NOPTS_VALUE ? to_microseconds(video_->start_time, *video_) : container_->start_time;
  if (start != AV_NOPTS_VALUE) origin_ = start;

  Timeline::Rules rules = timeline_rules(*container_);
  // A pipe's writer may wait for one frame's result before it sends the next.
  rules.checks_first = is_seekable() || rules.may_restart;
  timeline_.emplace(*container_, video_->index, rules);
  if (!rules.checks_first) return;
  while (!has_ended_ && !timeline_->first_shift()) feed_timeline();
  origin_ = av_sat_add64(origin_, timeline_->first_shift().value_or(0));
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
    if (is_named(bytes_.bytes_at(8, 4).c_str(), "heic,heix,mif1")) {
      throw Error(name_.string() + ": is a HEIC picture, which cannot come through a pipe; name the file itself");
    }
    throw Error(name_.string() + ": has no index (moov atom), as after an interrupted recording or download");
  }
  check(result, name_, "read");
  container_.reset(container);
  read_through_matroska_joins(*container, bytes_);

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

bool Demuxer::seek(std::int64_t ticks, const AVStream& track) {
  if (av_seek_frame(container_.get(), track.index, ticks, AVSEEK_FLAG_BACKWARD) < 0) return false;
  timeline_.emplace(*container_, video_->index, timeline_rules(*container_));
  has_ended_ = false;
  complaints_.clear();
  packets_taken_ = packets_read_;
  return true;
}

bool Demuxer::reads_whole_key_frame(const AVStream& track) {
  const PacketPtr packet = new_packet();
  for (; av_read_frame(container_.get(), packet.get()) >= 0; av_packet_unref(packet.get())) {
    if (packet->stream_index == track.index) return is_whole_key_frame(*packet, *track.codecpar);
  }
  return false;
}

void Demuxer::skip_towards(std::int64_t time, AVStream& track) {
  if (!is_seekable() || !is_named(container_->iformat->name, indexed_formats)) return;
  bool has_moved = false;
  // Indexes go by decoding time, and other streams may be stored a little ahead.
  for (std::int64_t margin = 2 * AV_TIME_BASE; time - margin > origin_; margin *= 2) {
    const std::int64_t target = from_microseconds(time - margin, track);
    if (!seek(target, track)) break;
    has_moved = true;
    if (reads_whole_key_frame(track) && seek(target, track)) return;
  }
  if (!has_moved) return;
  const AVIndexEntry* first = avformat_index_get_entry(&track, 0);
  if (!seek(first != nullptr ? first->timestamp : from_microseconds(origin_, track), track)) {
    throw Error(name_.string() + ": has no key frame before --start that its index leads to");
  }
}

PacketPtr Demuxer::read() {
  PacketPtr packet = timeline_->pop();
  for (; !packet && !has_ended_; packet = timeline_->pop()) feed_timeline();
  ++packets_taken_;
  return packet;
}

void Demuxer::feed_timeline() {
  const double start = steady_seconds();
  PacketPtr packet = new_packet();
  std::string complaint;
  int result = av_read_frame(container_.get(), packet.get());
  // Some demuxers find their feet again after a bad packet.
  for (std::int64_t position = -1; result == AVERROR_INVALIDDATA || result == AVERROR(EAGAIN);) {
    if (result == AVERROR_INVALIDDATA) complaint = failure_reason(result);
    if (std::exchange(position, avio_tell(bytes_.context())) >= avio_tell(bytes_.context())) break;
    result = av_read_frame(container_.get(), packet.get());
  }
  if (result == AVERROR(ENOMEM)) check(result, name_, "read");
  if (result < 0) {
    if (bytes_.context()->error < 0) result = bytes_.context()->error;
    if (result != AVERROR_EOF && complaint.empty()) complaint = failure_reason(result);
    keep_complaint(complaint);
    has_ended_ = true;
    return timeline_->finish();
  }
  const std::string flaw = ending_->note(*packet);
  keep_complaint(complaint.empty() ? flaw : complaint);
  ++packets_read_;
  if (!is_seekable()) waited_seconds_ += steady_seconds() - start;
  timeline_->push(std::move(packet), waited_seconds_);
}

void Demuxer::keep_complaint(const std::string& seen) {
  const std::string logged = watch_.take_complaint();
  if (!logged.empty() || !seen.empty()) complaints_.emplace_back(packets_read_, logged.empty() ? seen : logged);
}

std::string Demuxer::take_complaint() {
  std::string first;
  for (; !complaints_.empty() && complaints_.front().first < packets_taken_; complaints_.pop_front()) {
    if (first.empty()) first = complaints_.front().second;
  }
  return first;
}

std::string Demuxer::read_failure() const {
  const int error = bytes_.context()->error;
  return error < 0 && error != AVERROR_EOF && error != AVERROR_EXIT ? failure_reason(error) : "";
}

std::string Demuxer::shortfall() const {
  const std::string missing = ending_->shortfall(&bytes_);
  return missing.empty() ? probe_complaint_ : missing;
}

}  // namespace undistort
