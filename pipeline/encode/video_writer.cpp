#include "pipeline/encode/video_writer.h"

#include <algorithm>
#include <cmath>

#include "config/log.h"
#include "pipeline/encode/carried_metadata.h"
#include "pipeline/encode/left_behind.h"
#include "pipeline/ffmpeg/compat.h"
#include "pipeline/ffmpeg/timing.h"
#include "pipeline/other_track.h"
#include "warp/error.h"

namespace undistort {

VideoWriter::Track::Track(const SinkSetup& setup, const Container& container)
    : source_time_base(setup.source.time_base),
      frame_period(av_inv_q(setup.source.frame_rate)),
      encoder(setup, container) {}

VideoWriter::VideoWriter(const SinkSetup& setup, Container container)
    : name_(setup.name()),
      omissions_(setup.source.omissions),
      stop_(setup.stop),
      container_(std::move(container)),
      main_(setup, container_),
      muxer_(container_.new_muxer()),
      streams_(setup, container_, main_.encoder.parameters(), *muxer_,
               [&](const AVStream& input) { return add_other_track(setup, input); }) {
  attach(main_, streams_.video());
  for (Track& track : others_) {
    attach(track, streams_.recoded(track.feed->source().info().video->index));
    carry_track_metadata(track.feed->sink_setup(setup), container_, *track.stream);
  }
  carry_metadata(setup, container_, streams_, *muxer_, options_);
  name_left_behind(setup, main_.encoder.name());
  note_assumed_matrix(setup, main_.encoder.format_for(setup.first));
  set_timing(setup);
  if (container_.is_blu_ray()) options_.set("mpegts_m2ts_mode", "1");
}

// Null if it must be copied as it is.
const AVCodecParameters* VideoWriter::add_other_track(const SinkSetup& setup, const AVStream& input) {
  const std::vector<AVStream*> tracks = video_tracks(*setup.source.container);
  const std::string subject =
      fmt::format("{}: video track {} ({}x{})", setup.source.name.string(),
                  std::ranges::find(tracks, &input) - tracks.begin(), input.codecpar->width, input.codecpar->height);
  try {
    OtherTrack& feed = setup.open_other_track(input);
    others_.emplace_back(feed.sink_setup(setup), container_).feed = &feed;
  } catch (const Error& refusal) {
    omissions_->add(fmt::format("{} is copied uncorrected: {}", subject, refusal.what()));
    return nullptr;
  }
  logger().info("{} is corrected too; --track corrects only one", subject);
  return &others_.back().encoder.parameters();
}

void VideoWriter::attach(Track& track, AVStream& stream) const {
  constexpr AVRational mpeg_clock{1, 90000};
  track.stream = &stream;
  stream.time_base = container_.has_fixed_rate() ? track.frame_period
                     : container_.is_live()      ? mpeg_clock
                                                 : track.source_time_base;
  stream.avg_frame_rate = stream.r_frame_rate = av_inv_q(track.frame_period);
}

void VideoWriter::start(AVIOContext* bytes) {
  muxer_->pb = bytes;
  check(avformat_write_header(muxer_.get(), options_.address()), name_, "write");
  last_dts_.assign(muxer_->nb_streams, AV_NOPTS_VALUE);
  for (const PacketPtr& cover : streams_.take_covers())
    check(av_interleaved_write_frame(muxer_.get(), cover.get()), name_, "write");
}

void VideoWriter::set_timing(const SinkSetup& setup) {
  if (container_.has_fixed_rate()) muxer_->avoid_negative_ts = AVFMT_AVOID_NEG_TS_MAKE_ZERO;

  // Packets wait for a silent stream, such as subtitles, and for the frames that the encoder holds. Where each is a
  // whole picture, few may.
  const AVCodecDescriptor* codec = avcodec_descriptor_get(main_.encoder.context().codec_id);
  const bool has_large_packets =
      (codec->props & AV_CODEC_PROP_INTRA_ONLY) != 0 || is_always_lossless(codec->id) || setup.source.lossless;
  const auto span_of = [this](int frames) { return rescale_time(frames, main_.frame_period, microseconds); };
  muxer_->max_interleave_delta = has_large_packets ? span_of(32) : std::max(muxer_->max_interleave_delta, span_of(128));

  // MPEG systems deliver data ahead of its time. A transport stream would move all times to make room for that.
  constexpr std::int64_t usual_lead = 700'000;
  muxer_->max_delay = container_.is_live() ? 0 : usual_lead;
  if (container_.is("mpegts")) {
    options_.set("mpegts_copyts", "1");
    const std::int64_t start = rescale_time(setup.first.pts, main_.source_time_base, microseconds);
    muxer_->max_delay = static_cast<int>(std::clamp<std::int64_t>(start - usual_lead, 0, muxer_->max_delay));
  }
  if (container_.is("apng")) options_.set("plays", "0");
}

// For a container with a fixed rate.
std::int64_t VideoWriter::time_on_beat(Track& track, const AVFrame& frame) {
  const AVRational time_base = track.stream->time_base;
  if (track.first_source_time == AV_NOPTS_VALUE) track.first_source_time = frame.pts;
  const double periods =
      (frame.pts - track.first_source_time) * av_q2d(track.source_time_base) / av_q2d(track.frame_period);
  const std::int64_t time = rescale_time(track.first_source_time, track.source_time_base, time_base) +
                            rescale_time(std::llround(periods), track.frame_period, time_base);
  // AVI can skip a beat; the others cannot.
  const bool skips = track.last_frame_time != AV_NOPTS_VALUE &&
                     time != track.last_frame_time + rescale_time(1, track.frame_period, time_base);
  const bool is_uneven = std::abs(periods - std::round(periods)) > 0.25 || time <= track.last_frame_time ||
                         (skips && !container_.is("avi"));
  if (is_uneven && !container_.holds_only_pictures()) {
    throw UsageError(name_.string() +
                     ": this type of file cannot hold the input's variable frame rate; use .mp4 or .mkv");
  }
  if (is_uneven && !std::exchange(reported_uneven_rate_, true)) {
    omissions_->add(name_.string() +
                    ": has no timestamps, so the input's uneven frame times are lost; every frame is kept");
  }
  return time;
}

// Moves a frame to the output's time base.
void VideoWriter::retime(Track& track, AVFrame& frame) {
  const AVRational time_base = track.stream->time_base;
  const std::int64_t time = container_.has_fixed_rate() && !container_.is_live()
                                ? time_on_beat(track, frame)
                                : rescale_time(frame.pts, track.source_time_base, time_base);
  frame.pts = track.last_frame_time = std::max(time, track.last_frame_time + 1);
  set_frame_duration(frame,
                     std::max<std::int64_t>(1, rescale_time(frame_duration(frame), track.source_time_base, time_base)));
}

void VideoWriter::write(Picture picture) {
  for (PacketPtr& packet : picture.packets) {
    for (const PacketPtr& carried : streams_.carry(std::move(packet))) mux(*carried);
  }
  if (!picture.frame) return;
  write_other_tracks(rescale_time(picture.frame->pts, main_.source_time_base, microseconds));
  encode(main_, std::move(picture.frame));
  // Matroska would hold the frame until its cluster is full.
  if (container_.delivery() == Delivery::stream && container_.is("matroska,webm")) {
    check(av_write_frame(muxer_.get(), nullptr), name_, "write");
  }
}

// `until` is in microseconds.
void VideoWriter::write_other_tracks(std::int64_t until) {
  for (Track& track : others_) {
    while (const AVFrame* next = track.feed->next()) {
      if (rescale_time(next->pts, track.source_time_base, microseconds) > until || stop_.stop_requested()) break;
      encode(track, track.feed->take(track.encoder.format_for(*next)));
    }
  }
}

void VideoWriter::encode(Track& track, FramePtr frame) {
  if (frame) retime(track, *frame);
  track.encoder.send(std::move(frame));
  while (const PacketPtr packet = track.encoder.receive()) {
    packet->stream_index = track.stream->index;
    mux(*packet);
  }
}

// Muxers refuse a decoding time that falls, which rounding and damage can both cause.
void VideoWriter::mux(AVPacket& packet) {
  std::int64_t& last = last_dts_[packet.stream_index];
  if (packet.dts == AV_NOPTS_VALUE) packet.dts = packet.pts;
  if (container_.is_live()) {
    if (packet.pts < 0) return;  // Sound from before the first frame.
    // A muxer that takes packets one by one cannot make room for an encoder that reorders.
    shift_packet(packet, rescale_time(main_.encoder.context().has_b_frames, main_.frame_period,
                                      muxer_->streams[packet.stream_index]->time_base));
    packet.dts = std::max<std::int64_t>(packet.dts, 0);
  }
  if (packet.dts != AV_NOPTS_VALUE) {
    const bool may_repeat = (container_.format().flags & AVFMT_TS_NONSTRICT) != 0;
    last = packet.dts = std::max(packet.dts, may_repeat ? last : last + 1);
    packet.pts = std::max(packet.pts, packet.dts);
  }
  // Live packets come in order, and must not wait for each other.
  check((container_.is_live() ? av_write_frame : av_interleaved_write_frame)(muxer_.get(), &packet), name_, "write");
  if (muxer_->pb != nullptr) check(muxer_->pb->error, name_, "write");
}

void VideoWriter::finish() {
  write_other_tracks(TimeWindow::unbounded);
  encode(main_, nullptr);
  for (Track& track : others_) encode(track, nullptr);
  for (const PacketPtr& packet : streams_.finish()) mux(*packet);
  has_ended_ = true;
  check(av_write_trailer(muxer_.get()), name_, "write");
}

void VideoWriter::close_connection() {
  if (muxer_->pb == nullptr && !std::exchange(has_ended_, true)) av_write_trailer(muxer_.get());
}

}  // namespace undistort
