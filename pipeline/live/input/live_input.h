#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <set>
#include <stop_token>

#include "pipeline/capture/timeline.h"
#include "pipeline/ffmpeg/frame_ring.h"
#include "pipeline/live/address.h"
#include "pipeline/live/live_settings.h"
#include "warp/stopwatch.h"

namespace undistort {

// What has happened to a source's frames. Any thread may count.
struct SourceCounts {
  std::atomic<std::int64_t> lost = 0;  // By a camera's driver or the network.
  std::atomic<std::int64_t> undecodable = 0;
  std::atomic<std::int64_t> skipped = 0;  // The decoder was behind.
  std::atomic<std::int64_t> damaged = 0;  // Signs of damage, whether or not a frame came of it.
  std::atomic<std::int64_t> reconnections = 0;
};

// All but the token must outlive the input.
struct InputSetup {
  const Address& address;
  const LiveSettings& settings;
  std::optional<Size> size;  // To ask a camera for, or of bare frames.
  const FrameRing& ring;
  SourceCounts& counts;
  std::stop_token stop;
};

// A description of an input that outlives its connection. Stream 0 is the video and the rest are sound; their times are
// in microseconds. It has none of the source's tags, which may repeat its URL.
class InputStreams {
 public:
  InputStreams() : context_(allocated(avformat_alloc_context()), avformat_free_context) {}

  AVStream& add();
  // The video of an input that has no container. The pixel format may be AV_PIX_FMT_NONE.
  AVCodecParameters& add_video(AVCodecID codec, AVPixelFormat pixels, Size size, AVRational rate);

  const AVFormatContext& context() const { return *context_; }
  const AVStream& video() const { return *context_->streams[0]; }
  // Nominal, in microseconds.
  std::int64_t frame_period() const;

 private:
  std::shared_ptr<AVFormatContext> context_;
};

// One connection to a source. One thread at a time may use it.
class LiveInput {
 public:
  virtual ~LiveInput() = default;

  const InputStreams& streams() const { return streams_; }
  // Whether it has an end, and could be read faster than it plays.
  bool is_stored() const { return is_stored_; }
  // Whether its container states each frame's time.
  bool has_times() const { return has_times_; }
  // What its format says of its times.
  const Timeline::Rules& time_rules() const { return time_rules_; }
  // The kinds of stream that it holds beside streams(), as --drop spells them.
  const std::set<std::string_view>& left_out() const { return left_out_; }
  // When its first packet came, in steady seconds. That may be well before read() gives it.
  double began() const { return began_; }

  // Waits for the next packet, which may have no times. Null at the end. Throws Error if the source fails or stalls, or
  // on a request to stop.
  virtual PacketPtr read() = 0;
  // Reading has paused while the run was set up or waited for its outputs, which is no fault of the source.
  virtual void resume() {}

 protected:
  InputStreams streams_;
  Timeline::Rules time_rules_{.may_restart = true};
  std::set<std::string_view> left_out_;
  bool has_times_ = false;
  bool is_stored_ = false;
  double began_ = steady_seconds();
};

// Throws UsageError for what no later attempt would mend, and otherwise Error.
std::unique_ptr<LiveInput> open_live_input(const InputSetup& setup);

}  // namespace undistort
