#include "pipeline/live/input/stream_input.h"

extern "C" {
#include <libavutil/imgutils.h>
}

#include <algorithm>
#include <cmath>
#include <span>

#include "config/log.h"
#include "pipeline/capture/decoder.h"
#include "pipeline/capture/joined_matroska.h"
#include "pipeline/capture/source.h"
#include "pipeline/encode/carried_streams.h"
#include "pipeline/ffmpeg/compat.h"
#include "pipeline/ffmpeg/timing.h"
#include "warp/error.h"

namespace undistort {
namespace {

constexpr double probe_seconds = 1;
constexpr std::size_t most_packets_read_ahead = 1000;

const AVInputFormat& named_format(const std::string& name, const std::filesystem::path& source) {
  const AVInputFormat* format = av_find_input_format(name.c_str());
  if (format == nullptr || (format->flags & AVFMT_NOFILE) != 0 || name == "rawvideo") {
    throw UsageError("--input-format: '" + name + "' is neither a pixel format nor a container; see ffmpeg -pix_fmts");
  }
  refuse_playlist(*format, source);
  return *format;
}

}  // namespace

StreamInput::StreamInput(const InputSetup& setup)
    : setup_(setup), name_(is_standard_stream(setup.address.name()) ? "standard input" : setup.address.name()) {
  take_logged_error();
  const AVPixelFormat pixels = av_get_pix_fmt(setup.settings.input_format.c_str());
  if (pixels != AV_PIX_FMT_NONE) describe_bare_frames(pixels);
  bytes_ = open_bytes();
  is_stored_ =
      bytes_ != nullptr && (bytes_->seekable != 0 || (setup.address.is("http,https") && avio_size(bytes_) > 0));
  if (pixels != AV_PIX_FMT_NONE) return;
  open_container();
  began_ = steady_seconds();
  describe_container();
  read_until_sound_is_described();
  if (connection_ && !has_times_ && !is_stored_ && setup.settings.rate.empty()) measure_rate();
  expect_answer();
}

AVIOContext* StreamInput::open_bytes() {
  const Address& address = setup_.address;
  if (address.kind() != Address::Kind::network) {
    return local_.emplace(address.path(), name_, ByteStream::Direction::read, setup_.stop).context();
  }
  connection_.emplace(address, setup_.settings.network, false, setup_.stop);
  return address.is("rtsp,rtsps") ? nullptr : &connection_->open();
}

void StreamInput::describe_bare_frames(AVPixelFormat pixels) {
  if (setup_.address.is("rtsp,rtsps,udp,srt")) {
    throw UsageError(name_.string() + ": one lost packet would shift all later bare frames; use tcp:// or a container");
  }
  if (!setup_.size)
    throw UsageError(name_.string() + ": bare frames need --frame-size, as the calibration has no size");
  const Size size = *setup_.size;
  check_frame_size(size, name_);
  bare_frame_bytes_ = av_image_get_buffer_size(pixels, size.width, size.height, 1);
  if (bare_frame_bytes_ <= 0) throw UsageError("--input-format: cannot read " + setup_.settings.input_format);
  streams_.add_video(AV_CODEC_ID_RAWVIDEO, pixels, size, requested_rate(setup_.settings).value_or(AVRational{25, 1}));
}

void StreamInput::open_container() {
  Dictionary options;
  const AVInputFormat* format = av_find_input_format("rtsp");
  try {
    const std::string& named = setup_.settings.input_format;
    if (bytes_ != nullptr) format = named.empty() ? &probe_format(*bytes_, name_) : &named_format(named, name_);
  } catch (const Error&) {
    check_result(0, "read");
    throw;
  }
  AVFormatContext* container =
      bytes_ != nullptr ? new_confined_container(*bytes_, options) : allocated(avformat_alloc_context());
  container->opaque = this;
  if (connection_) container->interrupt_callback = connection_->interrupter();
  if (bytes_ == nullptr) connection_->add_options(options);
  if (!setup_.settings.rate.empty()) options.set("framerate", setup_.settings.rate);
  options.set("raw_packet_size", "262144");
  options.set("allowed_media_types", "video+audio");
  const std::string url = bytes_ != nullptr ? stand_in_name(name_) : setup_.address.url();
  const int result = avformat_open_input(&container, url.c_str(), format, options.address());
  container_.reset(container);
  check_result(result, bytes_ != nullptr ? "read" : "connect");
  watch_.take_complaint();  // An odd header is no harm.
  if (local_) read_through_matroska_joins(*container_, *local_);
  has_times_ = !is_bare(*container_);
  if (is_stored_) return;
  // What is read now comes late. The decoder will learn the rest.
  container_->max_analyze_duration = static_cast<std::int64_t>(probe_seconds * AV_TIME_BASE);
  container_->fps_probe_size = has_times_ ? 5 : 0;
  if (!has_times_) container_->probesize = 32;
}

void StreamInput::describe_container() {
  expect_answer(probe_seconds);
  AVStream* film = nullptr;
  try {
    film = &find_film(*container_, setup_.settings, name_);
  } catch (const Error&) {
    check_result(0, "read");
    throw;
  }
  AVStream& video = streams_.add();
  check(avcodec_parameters_copy(video.codecpar, film->codecpar), name_, "read");
  copy_stream_side_data(*film, video);
  video.sample_aspect_ratio = av_guess_sample_aspect_ratio(container_.get(), film, nullptr);
  video.disposition = AV_DISPOSITION_DEFAULT;
  video.avg_frame_rate = requested_rate(setup_.settings).value_or(nominal_rate(*container_, *film));
  // With no times to go by, the guess is just the clock's resolution.
  if (av_q2d(video.avg_frame_rate) > 20000) video.avg_frame_rate = {25, 1};
  routes_[film->index];
  known_streams_ = container_->nb_streams;
  time_rules_ = timeline_rules(*container_);
  if (is_stored_ || local_) ending_.emplace(*container_, *film);

  for (const AVStream* stream : std::span(container_->streams, container_->nb_streams)) {
    const AVCodecParameters& codec = *stream->codecpar;
    const Extra kind = extra_kind(*stream);
    if (stream == film || setup_.settings.encode.drop.contains(kind)) continue;
    if (kind != Extra::audio) {
      left_out_.insert(extra_name(kind));
    } else if (codec.codec_id != AV_CODEC_ID_NONE && codec.sample_rate > 0 && codec.ch_layout.nb_channels > 0) {
      add_sound(*stream);
    } else {
      logger().warn("{}: leaving out a sound track that is silent or of an unknown kind", name_.string());
    }
  }
}

void StreamInput::add_sound(const AVStream& stream) {
  AVStream& sound = streams_.add();
  check(avcodec_parameters_copy(sound.codecpar, stream.codecpar), name_, "read");
  sound.disposition = stream.disposition;
  Route& route = routes_[stream.index];
  route.index = sound.index;
  route.sound.emplace(stream, name_);
}

// Probing has read these packets already.
void StreamInput::read_until_sound_is_described() {
  const auto is_undescribed = [this](const auto& entry) {
    const Route& route = entry.second;
    return route.sound && route.sound->is_described_late() &&
           streams_.context().streams[route.index]->codecpar->extradata_size == 0;
  };
  while (std::ranges::any_of(routes_, is_undescribed) && read_ahead_.size() < most_packets_read_ahead) {
    PacketPtr packet = read_from_container();
    if (!packet) return;
    AVCodecParameters& codec = *streams_.context().streams[packet->stream_index]->codecpar;
    std::size_t size = 0;
    const std::uint8_t* description = av_packet_get_side_data(packet.get(), AV_PKT_DATA_NEW_EXTRADATA, &size);
    if (description != nullptr && codec.codec_id == AV_CODEC_ID_AAC && codec.extradata_size == 0) {
      codec.extradata = static_cast<std::uint8_t*>(allocated(av_mallocz(size + AV_INPUT_BUFFER_PADDING_SIZE)));
      codec.extradata_size = static_cast<int>(size);
      std::copy_n(description, size, codec.extradata);
      av_packet_free_side_data(packet.get());
    }
    read_ahead_.push_back(std::move(packet));
  }
}

// An HTTP camera states no rate, and bit rates and YUV4MPEG depend on it.
void StreamInput::measure_rate() {
  constexpr std::size_t enough_frames = 12;
  std::vector<double> arrivals;
  while (arrivals.size() < 3 ||
         (arrivals.size() < enough_frames && arrivals.back() - arrivals.front() < probe_seconds)) {
    PacketPtr packet = read_from_container();
    if (!packet) return;
    expect_answer();
    arrivals.push_back(steady_seconds());
    packet->pts = packet->dts = std::llround((arrivals.back() - began_) * AV_TIME_BASE);
    read_ahead_.push_back(std::move(packet));
  }
  // The first frames may have waited in a buffer.
  const std::size_t settled = arrivals.size() / 2;
  const double rate = static_cast<double>(arrivals.size() - 1 - settled) / (arrivals.back() - arrivals[settled]);
  if (rate < 2000) streams_.context().streams[0]->avg_frame_rate = av_d2q(rate > 1 ? std::round(rate) : rate, 2000);
}

void StreamInput::report_other_sound() {
  if (std::exchange(reported_other_sound_, true) || setup_.settings.encode.drop.contains(Extra::audio)) return;
  logger().warn("{}: its sound is not what it was at first, and is left out", name_.string());
}

void StreamInput::report_damage(const std::string& flaw) {
  if (flaw.empty()) return;
  ++setup_.counts.damaged;
  if (!std::exchange(reported_damage_, true)) logger().warn("{}: damaged: {}", name_.string(), flaw);
}

bool StreamInput::accepts(SoundTrack::Verdict verdict) {
  if (verdict == SoundTrack::Verdict::changed) report_other_sound();
  if (verdict == SoundTrack::Verdict::damaged) {
    ++setup_.counts.damaged;
    if (!std::exchange(reported_damaged_sound_, true)) logger().warn("{}: damaged sound is left out", name_.string());
  }
  return verdict == SoundTrack::Verdict::usable;
}

PacketPtr StreamInput::read() {
  PacketPtr packet;
  if (read_ahead_.empty()) {
    packet = container_ ? read_from_container() : read_bare_frame();
  } else {
    packet = std::move(read_ahead_.front());
    read_ahead_.pop_front();
  }
  if (packet && packet->stream_index == 0) expect_answer();
  return packet;
}

PacketPtr StreamInput::read_bare_frame() {
  PacketPtr packet = setup_.ring.allocate_packet(bare_frame_bytes_);
  packet->flags = AV_PKT_FLAG_KEY;
  const int count = avio_read(bytes_, packet->data, packet->size);
  if (count == packet->size) return packet;
  check_result(bytes_->error, "read");
  if (count > 0) {
    ++setup_.counts.damaged;
    ++setup_.counts.undecodable;
    logger().warn("{}: ends within a frame of {} bytes", name_.string(), packet->size);
  }
  return nullptr;
}

PacketPtr StreamInput::read_from_container() {
  constexpr int most_failures = 100;
  PacketPtr packet = new_packet();
  for (int failures = 0;; av_packet_unref(packet.get())) {
    take_logged_error();
    const int result = av_read_frame(container_.get(), packet.get());
    if ((result == AVERROR_INVALIDDATA || result == AVERROR(EAGAIN)) && ++failures < most_failures) continue;
    if (ending_ && result == AVERROR_INVALIDDATA) {
      report_damage(failure_reason(result));
      return nullptr;
    }
    // Demuxers take an interrupted read for the end, and pass on the part of a frame that they have.
    check_result(bytes_ != nullptr && bytes_->error < 0 ? bytes_->error : result == AVERROR_EOF ? 0 : result, "read");
    if (ending_) {
      report_damage(result < 0 ? ending_->shortfall(local_ ? &*local_ : nullptr) : ending_->note(*packet));
      report_damage(watch_.take_complaint());
    }
    if (result < 0) return nullptr;

    const auto route = routes_.find(packet->stream_index);
    if (static_cast<unsigned>(packet->stream_index) >= known_streams_ &&
        container_->streams[packet->stream_index]->codecpar->codec_type == AVMEDIA_TYPE_AUDIO) {
      report_other_sound();
    }
    if (route == routes_.end() || packet->size == 0) continue;
    av_packet_rescale_ts(packet.get(), container_->streams[packet->stream_index]->time_base, microseconds);
    if (!has_times_) packet->pts = packet->dts = AV_NOPTS_VALUE;
    if (route->second.sound && !accepts(route->second.sound->prepare(*packet))) continue;
    packet->stream_index = route->second.index;
    return packet;
  }
}

void StreamInput::expect_answer(double extra_seconds) {
  if (connection_) connection_->expect_answer(extra_seconds);
}

void StreamInput::check_result(int result, const char* action) const {
  if (connection_) connection_->check_silence();
  check(setup_.stop.stop_requested() ? AVERROR_EXIT : result, name_, action);
}

}  // namespace undistort
