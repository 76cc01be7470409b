#include "pipeline/capture/video_source.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "pipeline/capture/avchd_tags.h"
#include "pipeline/capture/key_frames.h"
#include "pipeline/ffmpeg/compat.h"
#include "pipeline/ffmpeg/timing.h"
#include "pipeline/ordered_tasks.h"
#include "warp/error.h"

namespace undistort {
namespace {

constexpr std::size_t max_packets_in_step = 256;
constexpr std::size_t max_held_packets = 1 << 16;
constexpr std::size_t max_skipped_packets = 1024;  // A stream with no key frames is decoded after all.
constexpr std::int64_t interleaving_slack = 2 * AV_TIME_BASE;

const AVCodec* find_video_decoder(const AVStream& video) {
  // WebM keeps alpha beside the picture, where only libvpx looks.
  if (tag_value(video.metadata, "alpha_mode") == "1") {
    if (video.codecpar->codec_id == AV_CODEC_ID_VP9) return avcodec_find_decoder_by_name("libvpx-vp9");
    if (video.codecpar->codec_id == AV_CODEC_ID_VP8) return avcodec_find_decoder_by_name("libvpx");
  }
  return avcodec_find_decoder(video.codecpar->codec_id);
}

// A frame's thread often waits for the frames that it refers to, which would leave a small machine's cores idle.
int frame_threads() { return std::min(codec_threads() + 3, 16); }

AVRational input_rate(const Demuxer& demuxer, AVStream& video, std::optional<AVRational> requested) {
  const AVRational own = nominal_rate(demuxer.container(), video);
  if (&video != &demuxer.video()) return own;
  if (requested && !is_bare(demuxer.container()) && av_cmp_q(*requested, own) != 0) {
    throw UsageError(demuxer.name().string() +
                     ": has frame times of its own, which are kept; --rate is for sequences and bare streams");
  }
  return requested.value_or(own);
}

// An estimate; 0 if there is none.
double chosen_frames(const AVFormatContext& container, const AVStream& video, AVRational rate,
                     const Selection& selection) {
  const double length = std::max<std::int64_t>({0, container.duration, to_microseconds(video.duration, video)}) * 1e-6;
  const double chosen = std::clamp(length - selection.start, 0.0, selection.duration.value_or(length));
  if (video.nb_frames > 0 && length > 0) return video.nb_frames * chosen / length;
  return rate.den > 0 ? chosen * av_q2d(rate) : 0;
}

double chosen_pixels(const AVFormatContext& container, const Selection& selection) {
  double most = 0;
  for (const AVStream* stream : std::span(container.streams, container.nb_streams)) {
    if (stream->codecpar->codec_type != AVMEDIA_TYPE_VIDEO) continue;
    const AVRational rate = stream->avg_frame_rate.num > 0 ? stream->avg_frame_rate : stream->r_frame_rate;
    most = std::max(
        most, chosen_frames(container, *stream, rate, selection) * stream->codecpar->width * stream->codecpar->height);
  }
  return most;
}

}  // namespace

VideoSource::VideoSource(const SourceSetup& setup, std::optional<int> other_track)
    : demuxer_(setup.input, setup.settings, setup.stop,
               [&](const AVFormatContext& header) {
                 setup.backend.expect(chosen_pixels(header, setup.settings.selection));
               }),
      video_(other_track ? *demuxer_.container().streams[*other_track] : demuxer_.video()),
      is_other_track_(other_track.has_value()),
      decoders_(setup.settings.decoder, demuxer_.name(), setup.backend),
      known_streams_(demuxer_.container().nb_streams),
      input_rate_(input_rate(demuxer_, video_, requested_rate(setup.settings))),
      counts_frames_((demuxer_.container().iformat->flags & AVFMT_NOTIMESTAMPS) != 0 ||
                     (is_bare(demuxer_.container()) && !setup.settings.rate.empty())),
      times_(from_microseconds(demuxer_.origin(), video_), demuxer_.is_seekable() || video_.codecpar->video_delay > 0) {
  const Selection& selection = setup.settings.selection;
  info_.name = demuxer_.name();
  info_.codec = video_.codecpar->codec_id;
  info_.time_base = video_.time_base;
  info_.frame_rate = av_div_q(input_rate_, {selection.every, 1});
  info_.orientation = display_orientation(video_);
  info_.every = selection.every;
  info_.container = &demuxer_.container();
  info_.video = &video_;
  read_time_ = from_microseconds(demuxer_.origin(), video_);
  if (info_.is_from("avi") && video_.codecpar->video_delay > 0) slots_.emplace(video_.codecpar->video_delay);
  choose_window(selection);

  const double pixels = chosen_pixels(demuxer_.container(), selection);
  setup.backend.expect(pixels > 0 ? pixels : std::numeric_limits<double>::infinity());
  check(avcodec_parameters_copy(parameters_.get(), video_.codecpar), info_.name, "set up the decoder");
  decoder_ = decoders_.open_video(
      {find_video_decoder(video_), *parameters_, video_.time_base, frame_threads(), setup.ring, info_.name},
      !demuxer_.is_seekable() ? Demand::live
      : setup.has_fast_sink   ? Demand::high
                              : Demand::unknown);
}

void VideoSource::choose_window(const Selection& selection) {
  TimeWindow& window = info_.window;
  window.skipped = std::llround(selection.start * AV_TIME_BASE);
  window.shift = window.skipped - demuxer_.time_below_zero();  // An MP4 file would hide what lies there.
  if (window.skipped > 0) window.begin = demuxer_.origin() + window.skipped;
  if (selection.duration)
    window.end = demuxer_.origin() + window.skipped + std::llround(*selection.duration * AV_TIME_BASE);
  // A time base may be as coarse as a frame, so only a microsecond's rounding is forgiven.
  const auto first_tick_from = [this](std::int64_t time) {
    return av_rescale_q_rnd(time - 1, microseconds, video_.time_base, AV_ROUND_UP);
  };
  begin_ = window.skipped > 0 ? first_tick_from(window.begin) : window.begin;
  end_ = selection.duration ? first_tick_from(window.end) : window.end;
  reached_window_ = window.skipped == 0;
  joined_midway_ = window.skipped > 0;
  if (window.skipped > 0) demuxer_.skip_towards(window.begin, video_);

  info_.expected_frames =
      std::llround(chosen_frames(*info_.container, video_, input_rate_, selection) / selection.every);
}

// Null if the decoder needs more packets, or has given all.
FramePtr VideoSource::next_frame() {
  FramePtr settled = times_.pop();
  for (bool is_dry = false; !settled && !is_dry; settled = times_.pop()) {
    FramePtr frame = decoder_->receive();
    std::string complaint = decoder_->take_complaint();
    const std::int64_t last_time = times_.last();
    is_dry = frame == nullptr;
    if (frame) {
      give_time(*frame);
      times_.push(std::move(frame));
    } else if (draining_) {
      times_.finish();
    }
    if (times_.take_outlier() && !has_guessed_times_ && complaint.empty())
      complaint = "a frame's timestamp is out of order";
    if (!(joined_midway_ && frames_in_window_ == 0)) {
      note_damage(complaint, last_time, std::max(decoder_->position().value_or(read_time_), last_time));
    }
  }
  return settled;
}

std::optional<Picture> VideoSource::read() {
  while (due_packet_count() < max_packets_in_step) {
    if (FramePtr frame = passed_window_ ? nullptr : next_frame()) {
      if (!is_chosen(*frame)) continue;
      describe(*frame);
      return Picture{.frame = std::move(frame), .number = ++frames_taken_, .packets = take_due_packets()};
    }
    if (draining_) {
      has_drained_ = true;
      break;
    }
    advance();
  }
  if (other_packets_.empty()) return std::nullopt;
  return Picture{.packets = take_due_packets()};
}

// Other streams wait for a decoder that reads ahead, so that the output stays interleaved.
std::size_t VideoSource::due_packet_count() const {
  const std::optional<std::int64_t> position = decoder_->position();
  if (!position || passed_window_ || has_drained_ || other_packets_.size() > max_held_packets)
    return other_packets_.size();
  return std::ranges::find_if(other_packets_, [&](const OtherPacket& other) { return other.read_time >= *position; }) -
         other_packets_.begin();
}

std::vector<PacketPtr> VideoSource::take_due_packets() {
  std::vector<PacketPtr> due(std::min(due_packet_count(), max_packets_in_step));
  for (PacketPtr& packet : due) {
    packet = std::move(other_packets_.front().packet);
    other_packets_.pop_front();
  }
  return due;
}

// Gives the decoder a packet, or else reads one.
void VideoSource::advance() {
  if (!video_packets_.empty() && (reached_window_ || input_ended_)) {
    const PacketPtr packet = std::move(video_packets_.front());
    video_packets_.pop_front();
    const bool starts_anywhere = (info_.container->iformat->flags & (AVFMT_TS_DISCONT | AVFMT_NOTIMESTAMPS)) != 0;
    if (packets_sent_++ == 0 && starts_anywhere && !joined_midway_ && (packet->flags & AV_PKT_FLAG_KEY) == 0) {
      info_.omissions->add(info_.name.string() +
                           ": begins between key frames; pictures start at the first that can be decoded");
      joined_midway_ = true;
    }
    if (slots_) slots_->add(*packet);
    if (!passed_window_) decoder_->send(packet.get());
    return;
  }
  if (input_ended_) {
    if (!passed_window_) decoder_->send(nullptr);
    draining_ = true;
    return;
  }

  PacketPtr packet = demuxer_.read();
  if (!is_other_track_) note_reading(packet == nullptr);
  if (!packet) {
    input_ended_ = true;
    return;
  }
  const std::int64_t time = to_microseconds(packet_time(*packet), *info_.container->streams[packet->stream_index]);
  const bool others_are_done =
      known_streams_ == 1 || time == AV_NOPTS_VALUE || time - interleaving_slack > info_.window.end;
  input_ended_ = passed_window_ && others_are_done;
  if (packet->stream_index == video_.index) {
    queue_video(std::move(packet));
  } else if (!is_other_track_) {
    pass_on(std::move(packet));
  }
}

// Reports what the demuxer has met, unless that lies outside the window.
void VideoSource::note_reading(bool has_ended) {
  const std::string name = info_.name.string();
  for (const Timeline::Finding& finding : demuxer_.take_time_findings()) {
    if (finding.time < info_.window.begin || finding.time >= info_.window.end) continue;
    const std::int64_t time = from_microseconds(finding.time, video_);
    if (finding.is_damage) {
      note_damage(finding.text, time, time);
    } else if (!std::exchange(reported_new_clock_, true)) {
      info_.omissions->add(
          fmt::format("{}: near {:.2f} s, {}", name, (finding.time - demuxer_.origin()) * 1e-6, finding.text));
    }
  }
  const std::string complaint = demuxer_.take_complaint();
  if (read_time_ >= end_) return;
  if (const std::string failure = has_ended ? demuxer_.read_failure() : ""; !failure.empty()) {
    damage_.add_read_failure(name + ": cannot read all of it: " + failure);
  } else if (const std::string shortfall = has_ended ? demuxer_.shortfall() : ""; !shortfall.empty()) {
    damage_.add(name + ": damaged: " + shortfall);
  } else {
    note_damage(complaint, decoder_->position() ? read_time_ : times_.last(), std::max(read_time_, times_.last()));
  }
}

void VideoSource::queue_video(PacketPtr packet) {
  const std::int64_t time = packet_time(*packet);
  has_display_times_ |= packet->pts != AV_NOPTS_VALUE && packet->pts < read_time_ && video_.codecpar->video_delay > 0;
  if (!first_key_frame_ && (packet->flags & AV_PKT_FLAG_KEY) != 0) first_key_frame_ = clone_packet(*packet);
  if (time != AV_NOPTS_VALUE) read_time_ = time;
  if (read_time_ >= begin_ && read_time_ < end_ && (packet->flags & AV_PKT_FLAG_DISCARD) == 0) ++packets_in_window_;
  // Up to the window, each key frame makes all before it needless, unless frames are timed by counting them.
  if (!reached_window_) {
    const bool is_early = !counts_frames_ && packet->pts != AV_NOPTS_VALUE && packet->pts <= begin_ &&
                          video_packets_.size() < max_skipped_packets;
    if (is_early && is_whole_key_frame(*packet, *parameters_)) video_packets_.clear();
    reached_window_ = !is_early;
  }
  video_packets_.push_back(std::move(packet));
}

void VideoSource::pass_on(PacketPtr packet) {
  const AVStream& stream = *info_.container->streams[packet->stream_index];
  if (static_cast<unsigned>(stream.index) >= known_streams_) {
    const AVMediaType type = stream.codecpar->codec_type;
    if (type == AVMEDIA_TYPE_DATA || type == AVMEDIA_TYPE_UNKNOWN) {
      if (stream.codecpar->codec_id == AV_CODEC_ID_EPG) return;  // The demuxer's own invention.
      return info_.omissions->add(info_.name.string() + ": leaving out a data stream that begins midway");
    }
    if (std::exchange(reported_late_stream_, true)) return;
    damage_.add(fmt::format("{}: a new stream ({}) begins near {:.2f} s and is left out", info_.name.string(),
                            avcodec_get_name(stream.codecpar->codec_id),
                            (to_microseconds(read_time_, video_) - demuxer_.origin()) * 1e-6));
    return;
  }
  if (is_cover(stream)) return;  // The output takes it from the stream itself.
  if (const std::int64_t time = packet_time(*packet); time != AV_NOPTS_VALUE) {
    const std::int64_t begin = from_microseconds(info_.window.begin, stream);
    const std::int64_t finish = av_sat_add64(time, packet->duration);
    if (time >= from_microseconds(info_.window.end, stream) || (time < begin && finish <= begin)) return;
    if (time < begin && stream.codecpar->codec_type == AVMEDIA_TYPE_SUBTITLE) {
      packet->pts = packet->dts = begin;
      packet->duration = finish - begin;
    }
  }
  shift_packet(*packet, -from_microseconds(info_.window.shift, stream));
  other_packets_.push_back({std::move(packet), read_time_});
}

// Sets the time and duration that the input states. A frame that has no time is left without.
void VideoSource::give_time(AVFrame& frame) {
  const std::int64_t nominal = std::max<std::int64_t>(1, av_rescale_q(1, av_inv_q(input_rate_), video_.time_base));
  if (counts_frames_ || frame_duration(frame) <= 0)
    set_frame_duration(frame, nominal + nominal * frame.repeat_pict / 2);
  // FFmpeg's guess is for files that store their times in decoding order. One outlier would mislead it for good.
  const bool is_trusted = has_display_times_ && frame.pts != AV_NOPTS_VALUE;
  const std::int64_t stated = slots_ ? slots_->take(frame) : is_trusted ? frame.pts : frame.best_effort_timestamp;
  has_guessed_times_ |= stated == AV_NOPTS_VALUE || (stated != frame.pts && video_.codecpar->video_delay > 0);
  frame.pts = counts_frames_ ? AV_NOPTS_VALUE : stated;
}

bool VideoSource::is_chosen(const AVFrame& frame) {
  passed_window_ = frame.pts >= end_;
  return frame.pts >= begin_ && !passed_window_ && frames_in_window_++ % info_.every == 0;
}

// Completes a frame with what only the container knows.
void VideoSource::describe(AVFrame& frame) {
  if (frames_taken_ == 0 && first_key_frame_) {
    // An open GOP's first frames lie before the origin.
    const std::int64_t start = std::min(demuxer_.origin(), to_microseconds(frame.pts, video_));
    info_.has_camera_settings = adopt_avchd_tags(*first_key_frame_, start, input_rate_, demuxer_.container());
  }
  frame.pts -= from_microseconds(info_.window.shift, video_);
  set_frame_duration(frame, frame_duration(frame) * info_.every);

  complete_from_stream(frame, video_, info_.name);

  if (frames_taken_ > 0) return;
  info_.decoder = decoder_name(frame, info_.codec);
  info_.lossless = decoder_->is_lossless(frame);
  info_.pixel_aspect = av_guess_sample_aspect_ratio(&demuxer_.container(), &video_, &frame);
}

// Frame threads complain some time after their packet was read, so the place is a span.
void VideoSource::note_damage(const std::string& complaint, std::int64_t since, std::int64_t until) {
  if (complaint.empty() || until < begin_) return;
  const auto into_input = [this](std::int64_t time) {
    return time == AV_NOPTS_VALUE ? 0 : to_microseconds(time, video_) - demuxer_.origin();
  };
  const std::int64_t from = into_input(since);
  const std::int64_t to = into_input(until);
  const auto nearby = damage_times_.upper_bound(to - AV_TIME_BASE);
  if (nearby != damage_times_.end() && *nearby < to + AV_TIME_BASE) return;  // An echo of that one.
  damage_times_.insert(to);
  const std::string place = to > from ? fmt::format("between {:.2f} and {:.2f} s", from * 1e-6, to * 1e-6)
                                      : fmt::format("near {:.2f} s", to * 1e-6);
  damage_.add(fmt::format("{}: damaged {}: {}", info_.name.string(), place, complaint));
}

// Undamaged files too have packets that give no frame, such as second fields.
std::int64_t VideoSource::lost_frames() const {
  return damage_.empty() ? 0 : std::max<std::int64_t>(0, packets_in_window_ - frames_in_window_) / info_.every;
}

}  // namespace undistort
