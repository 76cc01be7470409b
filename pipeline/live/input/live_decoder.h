#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "pipeline/capture/input_decoders.h"
#include "pipeline/live/input/live_input.h"
#include "pipeline/live/input/source_pace.h"

namespace undistort {

struct DecodedFrame {
  FramePtr frame;
  double arrived = 0;  // When its packet had been read, in steady seconds.
  double decode_ms = 0;
};

// Decodes one connection's video on threads of its own, so that reading a camera never waits. When it falls behind, it
// skips to a key frame: a packet that later ones need is never dropped alone. It skips nothing that `pace` keeps, and
// takes the time from there. Uncompressed frames go through at once.
class LiveDecoder {
 public:
  using Deliver = std::function<void(DecodedFrame)>;

  // `deliver` is called in order, one at a time. All that is given by reference outlives the decoder.
  LiveDecoder(const InputSetup& setup, const SourcePace& pace, InputStreams streams, InputDecoders& decoders,
              Deliver deliver);
  ~LiveDecoder();

  // These rethrow the failure of a decoder or of `deliver`. Their waits end when the source is stopped.
  void push(PacketPtr packet, double arrived);
  void wait_until_idle();
  // Delivers all that is left.
  void finish();
  // Whether packets have given no frame for longer than the timeout.
  bool is_barren() const;

 private:
  struct Arrival {
    PacketPtr packet;  // Null marks the end.
    double time = 0;
    bool follows_skip = false;
  };

  std::unique_ptr<Decoder> open_decoder(bool is_first, bool low_delay);
  void skip_queue();
  void skip_if_late(bool is_key, double arrived);
  bool is_full(double arrived) const;
  void serve(std::unique_ptr<Decoder> decoder);
  std::vector<DecodedFrame> decode(std::unique_ptr<Decoder>& decoder, const Arrival& arrival);
  double take_arrival(const AVFrame& frame, double fallback);
  void note_damage(const std::string& complaint);

  const InputSetup setup_;
  const SourcePace& pace_;
  const InputStreams streams_;
  InputDecoders& decoders_;
  const Deliver deliver_;
  const bool is_intra_only_;

  std::unique_ptr<Decoder> uncompressed_;

  std::mutex mutex_;
  std::condition_variable filled_;
  std::condition_variable_any turn_ended_;
  std::deque<Arrival> queue_;
  std::size_t queued_bytes_ = 0;
  std::optional<double> awaits_key_since_;
  bool has_skipped_ = false;
  std::int64_t next_ticket_ = 0;
  std::int64_t delivered_tickets_ = 0;
  bool is_stopping_ = false;
  std::exception_ptr failure_;

  // For video with inter-coded frames, which has one worker.
  std::map<std::int64_t, double> arrivals_;  // By the times of the packets that have given no frame yet.
  std::int64_t last_time_ = AV_NOPTS_VALUE;
  int frames_since_damage_ = std::numeric_limits<int>::max();
  int late_groups_ = 0;  // In a row.
  bool uses_frame_threads_ = false;

  std::atomic<int> barren_packets_ = 0;
  std::atomic<double> barren_since_ = 0;
  std::atomic<double> next_complaint_ = 0;
  std::vector<std::jthread> workers_;
};

}  // namespace undistort
