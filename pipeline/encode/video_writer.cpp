#include "pipeline/encode/video_writer.h"

#include <algorithm>
#include <cmath>

#include "config/log.h"
#include "pipeline/encode/carried_metadata.h"
#include "pipeline/ffmpeg/compat.h"
#include "pipeline/ffmpeg/timing.h"
#include "warp/error.h"

namespace undistort {

VideoWriter::VideoWriter(const SinkSetup& setup, Container container)
    : name_(setup.name()),
      source_time_base_(setup.source.time_base),
      frame_period_(av_inv_q(setup.source.frame_rate)),
      container_(std::move(container)),
      encoder_(setup, container_),
      muxer_(container_.new_muxer()),
      streams_(setup, container_, encoder_.parameters(), *muxer_) {
  carry_metadata(setup, container_, streams_, *muxer_, options_);
  set_timing(setup);
  if (container_.is_blu_ray()) options_.set("mpegts_m2ts_mode", "1");
}

void VideoWriter::start(AVIOContext* bytes) {
  muxer_->pb = bytes;
  check(avformat_write_header(muxer_.get(), options_.address()), name_, "write");
  last_dts_.assign(muxer_->nb_streams, AV_NOPTS_VALUE);
  for (const PacketPtr& cover : streams_.take_covers())
    check(av_interleaved_write_frame(muxer_.get(), cover.get()), name_, "write");
}

void VideoWriter::set_timing(const SinkSetup& setup) {
  AVStream& video = streams_.video();
  constexpr AVRational mpeg_clock{1, 90000};
  video.time_base = container_.has_fixed_rate() ? frame_period_ : container_.is_live() ? mpeg_clock : source_time_base_;
  video.avg_frame_rate = video.r_frame_rate = setup.source.frame_rate;
  if (container_.has_fixed_rate()) muxer_->avoid_negative_ts = AVFMT_AVOID_NEG_TS_MAKE_ZERO;

  // Packets wait for a silent stream, such as subtitles, and for the frames that the encoder holds. Where each is a
  // whole picture, few may.
  const AVCodecDescriptor* codec = avcodec_descriptor_get(encoder_.context().codec_id);
  const bool has_large_packets =
      (codec->props & AV_CODEC_PROP_INTRA_ONLY) != 0 || is_always_lossless(codec->id) || setup.source.lossless;
  const auto span_of = [this](int frames) { return rescale_time(frames, frame_period_, microseconds); };
  muxer_->max_interleave_delta = has_large_packets ? span_of(32) : std::max(muxer_->max_interleave_delta, span_of(128));

  // MPEG systems deliver data ahead of its time. A transport stream would move all times to make room for that.
  constexpr std::int64_t usual_lead = 700'000;
  muxer_->max_delay = container_.is_live() ? 0 : usual_lead;
  if (container_.is("mpegts")) {
    options_.set("mpegts_copyts", "1");
    const std::int64_t start = rescale_time(setup.first.pts, source_time_base_, microseconds);
    muxer_->max_delay = static_cast<int>(std::clamp<std::int64_t>(start - usual_lead, 0, muxer_->max_delay));
  }
  if (container_.is("apng")) options_.set("plays", "0");
}

// For a container with a fixed rate.
std::int64_t VideoWriter::time_on_beat(const AVFrame& frame) {
  const AVRational time_base = streams_.video().time_base;
  if (first_source_time_ == AV_NOPTS_VALUE) first_source_time_ = frame.pts;
  const double periods = (frame.pts - first_source_time_) * av_q2d(source_time_base_) / av_q2d(frame_period_);
  const std::int64_t time = rescale_time(first_source_time_, source_time_base_, time_base) +
                            rescale_time(std::llround(periods), frame_period_, time_base);
  // AVI can skip a beat; the others cannot.
  const bool skips =
      last_frame_time_ != AV_NOPTS_VALUE && time != last_frame_time_ + rescale_time(1, frame_period_, time_base);
  const bool is_uneven =
      std::abs(periods - std::round(periods)) > 0.25 || time <= last_frame_time_ || (skips && !container_.is("avi"));
  if (is_uneven && !container_.holds_only_pictures()) {
    throw UsageError(name_.string() +
                     ": this type of file cannot hold the input's variable frame rate; use .mp4 or .mkv");
  }
  if (is_uneven && !std::exchange(reported_uneven_rate_, true)) {
    logger().warn("{}: has no timestamps, so the input's uneven frame times are lost; every frame is kept",
                  name_.string());
  }
  return time;
}

// Moves a frame to the output's time base.
void VideoWriter::retime(AVFrame& frame) {
  const AVRational time_base = streams_.video().time_base;
  const std::int64_t time = container_.has_fixed_rate() && !container_.is_live()
                                ? time_on_beat(frame)
                                : rescale_time(frame.pts, source_time_base_, time_base);
  frame.pts = last_frame_time_ = std::max(time, last_frame_time_ + 1);
  set_frame_duration(frame,
                     std::max<std::int64_t>(1, rescale_time(frame_duration(frame), source_time_base_, time_base)));
}

void VideoWriter::write(Picture picture) {
  for (PacketPtr& packet : picture.packets) {
    for (const PacketPtr& carried : streams_.carry(std::move(packet))) mux(*carried);
  }
  if (!picture.frame) return;
  retime(*picture.frame);
  encode(std::move(picture.frame));
  // Matroska would hold the frame until its cluster is full.
  if (container_.delivery() == Delivery::stream && container_.is("matroska,webm")) {
    check(av_write_frame(muxer_.get(), nullptr), name_, "write");
  }
}

void VideoWriter::encode(FramePtr frame) {
  encoder_.send(std::move(frame));
  while (const PacketPtr packet = encoder_.receive()) {
    packet->stream_index = streams_.video().index;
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
    shift_packet(packet, rescale_time(encoder_.context().has_b_frames, frame_period_,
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
  encode(nullptr);
  for (const PacketPtr& packet : streams_.finish()) mux(*packet);
  has_ended_ = true;
  check(av_write_trailer(muxer_.get()), name_, "write");
}

void VideoWriter::close_connection() {
  if (muxer_->pb == nullptr && !std::exchange(has_ended_, true)) av_write_trailer(muxer_.get());
}

}  // namespace undistort
