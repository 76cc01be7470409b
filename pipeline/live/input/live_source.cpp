#include "pipeline/live/input/live_source.h"

#include <cmath>

#include "config/log.h"
#include "pipeline/capture/probe.h"
#include "pipeline/ffmpeg/compat.h"
#include "pipeline/ffmpeg/timing.h"
#include "pipeline/live/waiting.h"
#include "warp/error.h"
#include "warp/stopwatch.h"

namespace undistort {
namespace {

bool is_same_sound(const AVCodecParameters& a, const AVCodecParameters& b) {
  return a.codec_id == b.codec_id && a.sample_rate == b.sample_rate &&
         a.ch_layout.nb_channels == b.ch_layout.nb_channels;
}

// A replay need not wait for frames that --duration will leave out, as after a long gap.
std::int64_t replay_horizon(const LiveSettings& settings) {
  return settings.duration ? std::llround((*settings.duration + 0.5) * AV_TIME_BASE) : INT64_MAX;
}

}  // namespace

LiveSource::LiveSource(InputSetup setup, BackendStart& backend, LiveDecoder::Deliver on_frame,
                       std::function<void(const AVPacket&)> on_sound)
    : setup_(std::move(setup)),
      decoders_(setup_.settings.decoder, setup_.address.name(), backend),
      on_frame_(std::move(on_frame)),
      on_sound_(std::move(on_sound)),
      reconnects_(setup_.address.kind() == Address::Kind::network ||
                  setup_.address.kind() == Address::Kind::video_device) {}

void LiveSource::run() {
  const bool is_patient = setup_.settings.waits_for_source || setup_.address.listens(false);
  BackOff back_off;
  std::string reported;
  do {
    const std::string cause = use_connection();
    if (setup_.stop.stop_requested()) return;
    if (!reconnects_ && cause.empty() && has_started_) return;
    const std::string name = setup_.address.name();
    const std::string reason = !cause.empty()  ? cause
                               : is_connected_ ? name + ": the stream has ended"
                                               : name + ": has no frame that can be decoded";
    if (!reconnects_ || (!has_started_ && !is_patient)) throw Error(reason);
    if (is_connected_.exchange(false)) {
      back_off.reset();
      reported.clear();
    }
    if (reason != std::exchange(reported, reason)) logger().warn("{}; trying again", reason);
  } while (back_off.wait(setup_.stop));
}

std::string LiveSource::use_connection() {
  std::unique_ptr<LiveInput> input;
  try {
    input = open_live_input(setup_);
  } catch (const UsageError& refusal) {
    if (!has_started_) throw;
    return refusal.what();
  } catch (const Error& failure) {
    return failure.what();
  }
  // Later, a camera may answer with a picture that says it is offline.
  if (input->is_stored() && !has_started_) reconnects_ = false;
  LiveDecoder decoder(setup_, pace_, input->streams(), decoders_, std::bind_front(&LiveSource::take_frame, this));
  std::string cause = read_packets(*input, decoder);
  // A camera that comes back gets its old name only if nobody holds it.
  input.reset();
  if (setup_.stop.stop_requested()) return cause;
  pace_.end_connection();
  decoder.finish();
  frame_times_->finish();
  pass_on_frames();
  return cause;
}

SourcePace::Kind LiveSource::pace_of(const LiveInput& input) const {
  using enum SourcePace::Kind;
  if (input.is_stored()) return reconnects_ ? live : replay;
  return !reconnects_ || setup_.address.is("tcp,http,https") ? unknown : live;
}

// Returns which of its streams the outputs can take.
std::vector<bool> LiveSource::adopt(const LiveInput& input) {
  const InputStreams& streams = input.streams();
  frame_period_ = streams.frame_period();
  if (!has_started_) {
    streams_ = streams;
    const AVStream& video = streams.video();
    info_ = {.name = setup_.address.name(),
             .codec = video.codecpar->codec_id,
             .time_base = microseconds,
             .frame_rate = video.avg_frame_rate,
             .pixel_aspect = video.sample_aspect_ratio,
             .orientation = display_orientation(video),
             .container = &streams_.context(),
             .video = &streams_.video()};
  }
  if (!input.left_out().empty()) {
    info_.omissions->add(fmt::format("{}: a live run takes one video track and sound; left out: {}",
                                     info_.name.string(), fmt::join(input.left_out(), ", ")));
  }
  // Only B-frames, which add delay anyway, make an outlier too hard for the Timeline to see.
  if (!frame_times_) frame_times_.emplace(0, input.has_times() && streams.video().codecpar->video_delay > 0);
  const AVFormatContext& known = streams_.context();
  std::vector<bool> is_usable(streams.context().nb_streams, true);
  for (unsigned i = 1; i < is_usable.size(); ++i) {
    is_usable[i] =
        i < known.nb_streams && is_same_sound(*known.streams[i]->codecpar, *streams.context().streams[i]->codecpar);
    if (!is_usable[i]) logger().warn("{}: its sound is not what it was at first, and is left out", info_.name.string());
  }
  return is_usable;
}

Timeline::Rules LiveSource::time_rules_for(const LiveInput& input) const {
  constexpr std::int64_t longest_stored_gap = 60 * AV_TIME_BASE;
  constexpr std::int64_t longest_burst = 5 * AV_TIME_BASE;
  constexpr double longest_outage = 3600;  // MP4 has 31 bits for a frame's duration.
  Timeline::Rules rules = input.time_rules();
  rules.is_live = pace_of(input) != SourcePace::Kind::replay;
  rules.checks_first = !rules.is_live;
  rules.may_restart |= reconnects_;
  rules.longest_gap = reconnects_ ? longest_burst : longest_stored_gap;
  // The gap is as long as the outage. Probing makes the first packets arrive late.
  const std::int64_t outage = std::llround(std::min(input.began() - last_arrival_, longest_outage) * AV_TIME_BASE);
  rules.start = video_end_ ? *video_end_ + std::max<std::int64_t>(outage - frame_period_, 0) : 0;
  return rules;
}

void LiveSource::report(const std::vector<Timeline::Finding>& findings) {
  constexpr double warning_interval = 10;
  for (const Timeline::Finding& finding : findings) {
    if (finding.is_damage) ++setup_.counts.damaged;
    if (pace_.now() < next_time_warning_) continue;
    next_time_warning_ = pace_.now() + warning_interval;
    logger().warn("{}: {}{}", setup_.address.name().string(), finding.is_damage ? "damaged: " : "", finding.text);
  }
}

std::string LiveSource::read_packets(LiveInput& input, LiveDecoder& decoder) {
  const std::vector<bool> is_usable = adopt(input);
  const bool is_replay = pace_of(input) == SourcePace::Kind::replay;
  Timeline timeline(input.streams().context(), 0, time_rules_for(input));
  pace_.begin_connection(pace_of(input), frame_period_, !setup_.settings.rate.empty());
  Pacer pacer(frame_period_, replay_horizon(setup_.settings));
  constexpr std::size_t most_waiting_sounds = 1000;
  std::deque<PacketPtr> sounds;  // They wait for the outputs.
  std::optional<std::string> ending;
  for (bool is_set_up = has_started_; !setup_.stop.stop_requested();) {
    PacketPtr packet = timeline.pop();
    if (!packet && ending) return *ending;
    if (!packet) {
      ending = feed(timeline, input, is_usable);
      continue;
    }
    if (packet->stream_index == 0) {
      if (input.is_stored()) sleep_unless_stopped(pacer.delay(*packet, pace_.now()), setup_.stop);
      if (is_replay) last_arrival_ = pace_.now();
      video_end_ = std::max(video_end_.value_or(0), av_sat_add64(packet_time(*packet), frame_period_));
      decoder.push(std::move(packet), last_arrival_);
      // Over UDP, a sender that comes back with another codec looks like that.
      if (reconnects_ && decoder.is_barren()) return info_.name.string() + ": sends nothing that can be decoded";
    } else if (timeline.first_shift() && packet->pts != AV_NOPTS_VALUE) {
      sounds.push_back(std::move(packet));
      if (sounds.size() > most_waiting_sounds) sounds.pop_front();
    }
    if (!is_set_up) {
      decoder.wait_until_idle();
      is_set_up = has_started_;
      if (!is_set_up) continue;
      input.resume();
    }
    for (; !sounds.empty(); sounds.pop_front()) on_sound_(*sounds.front());
  }
  return "";
}

std::optional<std::string> LiveSource::feed(Timeline& timeline, LiveInput& input, const std::vector<bool>& is_usable) {
  // A wait for the outputs, or for a frame's time, is no silence of the source.
  if (const double pause = pace_.begin_read(); pause > 0.05 && pace_of(input) != SourcePace::Kind::live) input.resume();
  PacketPtr packet;
  std::string cause;
  try {
    packet = input.read();
  } catch (const Error& failure) {
    cause = failure.what();
  }
  pace_.end_read();
  const bool has_ended = packet == nullptr;
  if (has_ended) {
    timeline.finish();
  } else if (is_usable[packet->stream_index]) {
    if (packet->stream_index == 0) last_arrival_ = pace_.take(*packet);
    // A replay's pauses are its own pacing, and say nothing of its times.
    timeline.push(std::move(packet), pace_.is_replay() ? 0 : last_arrival_);
  }
  report(timeline.take_findings());
  return has_ended ? std::optional(cause) : std::nullopt;
}

void LiveSource::take_frame(DecodedFrame decoded) {
  set_frame_duration(*decoded.frame, frame_period_);
  frame_times_->push(std::move(decoded.frame));
  unsettled_.push_back(std::move(decoded));
  // The run is set up from its first frame, while reading pauses.
  if (!has_started_) frame_times_->finish();
  pass_on_frames();
}

void LiveSource::pass_on_frames() {
  if (frame_times_->take_outlier()) {
    info_.omissions->add(setup_.address.name().string() +
                         ": a frame's timestamp is out of order, and is moved into line");
  }
  while (FramePtr frame = frame_times_->pop()) {
    DecodedFrame decoded = std::move(unsettled_.front());
    unsettled_.pop_front();
    decoded.frame = std::move(frame);
    pass_on(std::move(decoded));
  }
}

void LiveSource::pass_on(DecodedFrame decoded) {
  const AVFrame& frame = *decoded.frame;
  if (!has_started_) {
    info_.decoder = decoder_name(frame, info_.codec);
    if (info_.pixel_aspect.num == 0) info_.pixel_aspect = frame.sample_aspect_ratio;
  }
  if (!is_connected_.exchange(true) && has_started_) {
    ++setup_.counts.reconnections;
    logger().info("{}: is back", info_.name.string());
  }
  on_frame_(std::move(decoded));
  has_started_ = true;
}

}  // namespace undistort
