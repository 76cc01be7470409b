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
  const AVFormatContext& known = streams_.context();
  std::vector<bool> is_usable(streams.context().nb_streams, true);
  for (unsigned i = 1; i < is_usable.size(); ++i) {
    is_usable[i] =
        i < known.nb_streams && is_same_sound(*known.streams[i]->codecpar, *streams.context().streams[i]->codecpar);
    if (!is_usable[i]) logger().warn("{}: its sound is not what it was at first, and is left out", info_.name.string());
  }
  return is_usable;
}

std::string LiveSource::read_packets(LiveInput& input, LiveDecoder& decoder) {
  const std::vector<bool> is_usable = adopt(input);
  timeline_.begin_connection(input.began(), frame_period_);
  pace_.begin_connection(pace_of(input), frame_period_, !setup_.settings.rate.empty());
  Pacer pacer(frame_period_, replay_horizon(setup_.settings));
  constexpr std::size_t most_waiting_sounds = 1000;
  std::deque<PacketPtr> sounds;  // They wait for the video to give them their time, and for the outputs.
  bool has_video = false;
  for (bool is_set_up = has_started_; !setup_.stop.stop_requested();) {
    PacketPtr packet;
    // A wait for the outputs, or for a frame's time, is no silence of the source.
    if (const double pause = pace_.begin_read(); pause > 0.05 && pace_of(input) != SourcePace::Kind::live)
      input.resume();
    try {
      packet = input.read();
    } catch (const Error& failure) {
      return failure.what();
    }
    pace_.end_read();
    if (!packet) break;
    if (packet->stream_index == 0) {
      if (input.is_stored()) sleep_unless_stopped(pacer.delay(*packet, pace_.now()), setup_.stop);
      const double now = pace_.take(*packet);
      timeline_.place_video(*packet, now);
      decoder.push(std::move(packet), now);
      has_video = true;
      // Over UDP, a sender that comes back with another codec looks like that.
      if (reconnects_ && decoder.is_barren()) return info_.name.string() + ": sends nothing that can be decoded";
    } else if (is_usable[packet->stream_index]) {
      sounds.push_back(std::move(packet));
      if (sounds.size() > most_waiting_sounds) sounds.pop_front();
    }
    if (!is_set_up) {
      decoder.wait_until_idle();
      is_set_up = has_started_;
      if (!is_set_up) continue;
      input.resume();
    }
    for (; has_video && !sounds.empty(); sounds.pop_front()) {
      if (timeline_.place_sound(*sounds.front())) on_sound_(*sounds.front());
    }
  }
  return "";
}

void LiveSource::take_frame(DecodedFrame decoded) {
  AVFrame& frame = *decoded.frame;
  const std::int64_t following = last_time_ == AV_NOPTS_VALUE ? 0 : last_time_ + frame_period_;
  frame.pts = last_time_ = frame.pts == AV_NOPTS_VALUE ? following : std::max(frame.pts, last_time_ + 1);
  set_frame_duration(frame, frame_period_);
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
