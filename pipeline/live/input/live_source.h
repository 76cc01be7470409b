#pragma once

#include "pipeline/capture/frame_times.h"
#include "pipeline/capture/source.h"
#include "pipeline/live/input/live_decoder.h"

namespace undistort {

// A source's frames and sound, on one rising clock, across as many connections as it takes.
class LiveSource {
 public:
  // `on_frame` is called on the decoder's threads, one at a time. Reading pauses until its first call has returned, so
  // that setting up costs no frame. `on_sound` is called on run()'s thread. Both may wait while pace() keeps frames.
  LiveSource(InputSetup setup, BackendStart& backend, LiveDecoder::Deliver on_frame,
             std::function<void(const AVPacket&)> on_sound);

  // Until the source ends or is stopped. Throws if it cannot be opened at first, or on a failure that is not its own.
  void run();

  // Fixed from the first frame on, until which only on_frame may look.
  const SourceInfo& info() const { return info_; }
  // Any thread may call these.
  SourcePace& pace() { return pace_; }
  bool is_connected() const { return is_connected_; }
  bool is_stored_or_piped() const { return !reconnects_; }

 private:
  // These return why the connection ended, or "" at the end of the source.
  std::string use_connection();
  std::string read_packets(LiveInput& input, LiveDecoder& decoder);
  // Reads one packet. At the end, it returns what read_packets() should.
  std::optional<std::string> feed(Timeline& timeline, LiveInput& input, const std::vector<bool>& is_usable);
  SourcePace::Kind pace_of(const LiveInput& input) const;
  std::vector<bool> adopt(const LiveInput& input);
  Timeline::Rules time_rules_for(const LiveInput& input) const;
  void report(const std::vector<Timeline::Finding>& findings);
  void take_frame(DecodedFrame decoded);
  void pass_on_frames();
  void pass_on(DecodedFrame decoded);

  const InputSetup setup_;
  SourcePace pace_;
  InputDecoders decoders_;
  const LiveDecoder::Deliver on_frame_;
  const std::function<void(const AVPacket&)> on_sound_;

  InputStreams streams_;  // Of the connection that gave the first frame.
  SourceInfo info_;
  std::int64_t frame_period_ = 0;
  std::optional<std::int64_t> video_end_;  // Of all connections so far, in microseconds.
  double last_arrival_ = 0;
  double next_time_warning_ = 0;
  std::optional<FrameTimes> frame_times_;
  std::deque<DecodedFrame> unsettled_;  // Each without its frame, which frame_times_ holds.
  std::atomic<bool> reconnects_;
  std::atomic<bool> has_started_ = false;
  std::atomic<bool> is_connected_ = false;
};

}  // namespace undistort
