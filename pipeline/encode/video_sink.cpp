#include "pipeline/encode/video_sink.h"

#include <algorithm>
#include <cmath>

#include "config/log.h"
#include "pipeline/encode/carried_metadata.h"
#include "pipeline/ffmpeg/compat.h"
#include "pipeline/ffmpeg/timing.h"
#include "warp/error.h"

namespace undistort {

VideoSink::VideoSink(const SinkSetup& setup)
    : name_(setup.name()),
      source_time_base_(setup.source.time_base),
      frame_period_(av_inv_q(setup.source.frame_rate)),
      container_(setup.path, !is_file_output(setup.path), setup.source),
      encoder_(setup, container_),
      muxer_(container_.new_muxer()),
      streams_(setup, container_, encoder_.parameters(), *muxer_) {
  Dictionary options;
  carry_metadata(setup, container_, streams_, *muxer_, options);
  set_timing(setup, options);
  if (container_.is_blu_ray()) options.set("mpegts_m2ts_mode", "1");

  if (!is_standard_stream(setup.path)) file_.emplace(setup.path, setup.rules);
  bytes_.emplace(file_ ? file_->working_path() : setup.path, name_, ByteStream::Direction::write, setup.stop);
  muxer_->pb = bytes_->context();
  // At nvJPEG's rate, copying each packet into a buffer would be the limit.
  muxer_->pb->direct = encoder_.context().codec_id == AV_CODEC_ID_MJPEG && !container_.is("mpegts");
  check(avformat_write_header(muxer_.get(), options.address()), name_, "write");
  last_dts_.assign(muxer_->nb_streams, AV_NOPTS_VALUE);
  for (const PacketPtr& cover : streams_.take_covers())
    check(av_interleaved_write_frame(muxer_.get(), cover.get()), name_, "write");
}

void VideoSink::set_timing(const SinkSetup& setup, Dictionary& options) {
  AVStream& video = streams_.video();
  video.time_base = container_.has_fixed_rate() ? frame_period_ : source_time_base_;
  video.avg_frame_rate = video.r_frame_rate = setup.source.frame_rate;
  if (container_.has_fixed_rate()) muxer_->avoid_negative_ts = AVFMT_AVOID_NEG_TS_MAKE_ZERO;

  // Packets wait for a silent stream, such as subtitles. Where each is a whole picture, few may.
  const AVCodecDescriptor* codec = avcodec_descriptor_get(encoder_.context().codec_id);
  if ((codec->props & AV_CODEC_PROP_INTRA_ONLY) != 0 || is_always_lossless(codec->id) || setup.source.lossless) {
    muxer_->max_interleave_delta =
        std::min(muxer_->max_interleave_delta, rescale_time(32, frame_period_, microseconds));
  }

  // MPEG systems deliver data ahead of its time. A transport stream would move all times to make room for that.
  constexpr std::int64_t usual_lead = 700'000;
  muxer_->max_delay = usual_lead;
  if (container_.is("mpegts")) {
    options.set("mpegts_copyts", "1");
    const std::int64_t start = rescale_time(setup.first.pts, source_time_base_, microseconds);
    muxer_->max_delay = static_cast<int>(std::clamp<std::int64_t>(start - usual_lead, 0, usual_lead));
  }
  if (container_.is("apng")) options.set("plays", "0");
}

// Moves a frame to the output's time base.
void VideoSink::retime(AVFrame& frame) {
  const AVRational time_base = streams_.video().time_base;
  if (first_source_time_ == AV_NOPTS_VALUE) first_source_time_ = frame.pts;
  std::int64_t time = rescale_time(frame.pts, source_time_base_, time_base);
  if (container_.has_fixed_rate()) {
    const double periods = (frame.pts - first_source_time_) * av_q2d(source_time_base_) / av_q2d(frame_period_);
    time = rescale_time(first_source_time_, source_time_base_, time_base) +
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
  }
  frame.pts = last_frame_time_ = std::max(time, last_frame_time_ + 1);
  set_frame_duration(frame,
                     std::max<std::int64_t>(1, rescale_time(frame_duration(frame), source_time_base_, time_base)));
}

void VideoSink::write(Picture picture) {
  for (PacketPtr& packet : picture.packets) {
    for (const PacketPtr& carried : streams_.carry(std::move(packet))) mux(*carried);
  }
  if (!picture.frame) return;
  retime(*picture.frame);
  encode(std::move(picture.frame));
}

void VideoSink::encode(FramePtr frame) {
  encoder_.send(std::move(frame));
  while (const PacketPtr packet = encoder_.receive()) {
    packet->stream_index = streams_.video().index;
    mux(*packet);
  }
}

// Muxers refuse a decoding time that falls, which rounding and damage can both cause.
void VideoSink::mux(AVPacket& packet) {
  std::int64_t& last = last_dts_[packet.stream_index];
  if (packet.dts == AV_NOPTS_VALUE) packet.dts = packet.pts;
  if (packet.dts != AV_NOPTS_VALUE) {
    const bool may_repeat = (container_.format().flags & AVFMT_TS_NONSTRICT) != 0;
    last = packet.dts = std::max(packet.dts, may_repeat ? last : last + 1);
    packet.pts = std::max(packet.pts, packet.dts);
  }
  check(av_interleaved_write_frame(muxer_.get(), &packet), name_, "write");
  check(muxer_->pb->error, name_, "write");
}

void VideoSink::finish() {
  encode(nullptr);
  for (const PacketPtr& packet : streams_.finish()) mux(*packet);
  check(av_write_trailer(muxer_.get()), name_, "write");
  bytes_->finish_writing();
}

void VideoSink::commit() {
  if (file_) file_->commit();
}

std::filesystem::path VideoSink::keep_partial() { return file_ ? file_->keep_partial() : std::filesystem::path(); }

}  // namespace undistort
