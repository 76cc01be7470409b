#include "pipeline/live/input/live_source.h"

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

// Lets a stored source's packets pass at their own rate.
class Pacer {
 public:
  explicit Pacer(std::int64_t frame_period) : frame_period_(frame_period) {}

  // The next packet is due one frame from now.
  void restart() { due_ = steady_seconds(); }

  void wait_for(AVPacket& packet, const std::stop_token& stop) {
    constexpr std::int64_t longest_step = 60 * AV_TIME_BASE;
    // Matroska gives H.264 no decoding times at first.
    const std::int64_t following = last_ != AV_NOPTS_VALUE ? last_ + frame_period_ : 0;
    if (packet_time(packet) == AV_NOPTS_VALUE) packet.pts = packet.dts = following;
    const std::int64_t time = packet.dts != AV_NOPTS_VALUE ? packet.dts : following;
    const std::int64_t step = last_ != AV_NOPTS_VALUE ? av_sat_sub64(time, last_) : 0;
    last_ = time;
    if (due_ == 0) return;
    due_ += (step >= 0 && step <= longest_step ? step : frame_period_) * 1e-6;
    sleep_unless_stopped(due_ - steady_seconds(), stop);
  }

 private:
  std::int64_t frame_period_;
  std::int64_t last_ = AV_NOPTS_VALUE;
  double due_ = 0;  // In steady seconds; 0 until restart().
};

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
  LiveDecoder decoder(setup_, input->streams(), decoders_, std::bind_front(&LiveSource::take_frame, this));
  std::string cause = read_packets(*input, decoder);
  // A camera that comes back gets its old name only if nobody holds it.
  input.reset();
  if (!setup_.stop.stop_requested()) decoder.finish();
  return cause;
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
  Pacer pacer(frame_period_);
  constexpr std::size_t most_waiting_sounds = 1000;
  std::deque<PacketPtr> sounds;  // They wait for the video to give them their time, and for the outputs.
  bool has_video = false;
  for (bool is_set_up = has_started_; !setup_.stop.stop_requested();) {
    PacketPtr packet;
    try {
      packet = input.read();
    } catch (const Error& failure) {
      return failure.what();
    }
    if (!packet) break;
    if (packet->stream_index == 0) {
      if (input.is_stored()) pacer.wait_for(*packet, setup_.stop);
      const double now = steady_seconds();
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
      pacer.restart();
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
