#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "pipeline/capture/decoder.h"
#include "pipeline/capture/entry_points.h"
#include "warp/stopwatch.h"

namespace undistort {

struct SplitPlan {
  int sessions = 1;
  std::size_t frames_ahead = 0;  // Decoded frames that may wait for their turn.
  int shortest_run = 1;          // Packets.
  // Begins with one session, and doubles them and their share of `frames_ahead` while the caller waits for frames.
  bool on_demand = false;
  bool device_only = false;  // Stops splitting at a frame in host memory, where `frames_ahead` would be too many.
  Clock clock = steady_seconds;
};

// Cuts a video into runs at its entry points, and decodes several at once, each session on a thread of its own. Frames
// and complaints come in the order in which one decoder would give them.
class SplitDecoder : public Decoder {
 public:
  using OpenSession = std::function<std::unique_ptr<RunDecoder>()>;
  SplitDecoder(const AVCodecParameters& parameters, const SplitPlan& plan, OpenSession open_session);
  ~SplitDecoder() override;

  void send(const AVPacket* packet) override;
  FramePtr receive() override;
  std::string take_complaint() override;
  bool is_lossless(const AVFrame& /*first*/) const override { return is_lossless_.value_or(false); }
  std::optional<std::int64_t> position() const override { return position_; }

 private:
  struct Result {
    FramePtr frame;
    std::string complaint;
    std::int64_t position = AV_NOPTS_VALUE;
  };
  struct Run {
    bool is_first = false;
    std::deque<PacketPtr> packets;
    int packet_count = 0;
    bool has_all_packets = false;
    std::condition_variable fed;
    std::deque<Result> results;
    std::exception_ptr failure;
    bool is_finished = false;
    // The rest is its session's own.
    bool has_begun = false;
    std::int64_t position = AV_NOPTS_VALUE;
    std::vector<std::int64_t> opening_times;  // Of its packets, until its first frame has come.
  };
  // The runs whose frames a session still has to give, oldest first.
  using Chain = std::deque<Run*>;

  FramePtr wait_for_frame();
  void note_frame(const AVFrame& frame);

  // Call these with the mutex held.
  void begin_run();
  void feed(Run& run, PacketPtr packet);
  void close(Run& run);
  void close_seam();
  bool splits() const { return width_ > 1; }
  std::size_t frames_ahead() const { return splits() ? plan_.frames_ahead * width_ / plan_.sessions : 0; }
  bool wants_packets() const;

  // On the sessions' threads.
  void serve();
  void decode(RunDecoder& decoder, Chain& chain);
  PacketPtr next_packet(Chain& chain);
  bool collect(RunDecoder& decoder, Chain& chain);
  void finish(Run& run, const std::exception_ptr& failure = nullptr);
  bool deliver(Run& run, Result result);

  const OpenSession open_session_;
  const SplitPlan plan_;
  EntryFinder entries_;
  const bool chains_runs_;
  // After an open entry point: the run before it, which also decodes its leading pictures, and what those may need.
  Run* seam_ = nullptr;
  std::vector<PacketPtr> seam_packets_;
  std::string complaint_;
  std::int64_t position_ = AV_NOPTS_VALUE;
  bool may_widen_ = true;
  int watched_frames_ = 0;
  double watched_since_ = 0;
  double waited_seconds_ = 0;

  std::mutex mutex_;
  std::condition_variable run_added_;
  std::condition_variable room_made_;
  std::condition_variable front_changed_;
  int width_;  // How many sessions there may be for now.
  std::deque<Run> runs_;
  std::deque<Run*> unclaimed_;
  std::size_t idle_sessions_ = 0;
  std::size_t packet_bytes_ = 0;
  std::size_t waiting_results_ = 0;
  std::optional<bool> is_lossless_;
  bool has_ended_ = false;
  bool is_stopping_ = false;
  std::vector<std::jthread> sessions_;
};

}  // namespace undistort
