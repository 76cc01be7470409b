#pragma once

#include <cstdint>
#include <limits>
#include <mutex>
#include <optional>

#include "pipeline/ffmpeg/handles.h"
#include "warp/stopwatch.h"

namespace undistort {

// Note: stored data in a live run.
// A camera cannot wait, so what an output misses is dropped. Stored data can, so its queues drop nothing and hold the
// reader back when they are full. A pipe or a TCP stream may bring either, and only stored data runs ahead of the
// clock. Telling the two apart takes a moment, for which the queues keep everything. They ask at the time of a drop,
// so a verdict also covers the frames that came before it.
//
// One thread reads the source and tells of it, and any may ask.
class SourcePace {
 public:
  enum class Kind : std::uint8_t {
    live,     // A camera, or packets that the network drops if nobody takes them.
    replay,   // A file or a download, played at its own rate. It waits for recordings only.
    unknown,  // A pipe or a TCP stream.
  };

  explicit SourcePace(Clock clock = steady_seconds) : clock_(std::move(clock)) {}
  double now() const { return clock_(); }

  // Before the first connection.
  void expect_recording() { has_recording_ = true; }
  // `frame_period` is in microseconds. `is_stated` is false if it is a guess for frames that have no times.
  void begin_connection(Kind kind, std::int64_t frame_period, bool is_stated);
  // Around each read. The first returns the seconds since the last read ended.
  double begin_read();
  void end_read();
  // Takes note of a video packet, and returns its time of arrival. One of an unknown source that has no time gets one:
  // stored frames are a period apart, and a camera's as far as their arrivals.
  double take(AVPacket& packet);
  // The source has no more to give.
  void end_connection();

  // Whether what arrived at this time must not be dropped.
  bool keeps(double arrived) const;
  // The same, and it is no longer in doubt.
  bool is_stored(double arrived) const;
  bool is_replay() const;
  // Whether a source of unknown kind is running ahead of the clock now, or did so until its end.
  bool is_ahead() const;
  bool was_ever_ahead() const;

 private:
  bool is_in_doubt() const;
  double seconds_played(const AVPacket& packet);

  const Clock clock_;
  bool has_recording_ = false;

  mutable std::mutex mutex_;
  double stored_until_ = -std::numeric_limits<double>::infinity();  // A time of arrival.
  bool was_ever_ahead_ = false;
  struct Link {
    Kind kind = Kind::live;
    std::int64_t frame_period = 1;
    bool is_period_stated = false;
    std::int64_t last_time = AV_NOPTS_VALUE;
    double last_arrival = 0;
    double last_read = 0;
    std::optional<double> reading_since;
    double waited = 0;  // In reads, since the last video packet.
    double lead = 0;    // Seconds that the video is ahead of the clock.
    bool was_ahead = false;

    // The opening burst, which is stored data or what a camera has sent while the run was set up.
    bool is_bursting = false;
    double shortfall = 0;  // Seconds that the source has lost since it was last furthest ahead of our reads.
    double waited_since_gain = 0;
    int slow_frames = 0;  // In a row.
  } link_;
};

// Spaces frames as their times do.
class Pacer {
 public:
  // Both in microseconds. Frames later than `horizon` after the first are due at once.
  explicit Pacer(std::int64_t frame_period, std::int64_t horizon = std::numeric_limits<std::int64_t>::max())
      : frame_period_(frame_period), horizon_(horizon) {}

  // Seconds from `now` until a frame of this time is due. Time that was lost in a long pause is not made up for, since
  // the burst would overrun an output.
  double delay(std::int64_t time, double now);
  // The same for a packet in decoding order. It gets a time if it has none.
  double delay(AVPacket& packet, double now);

 private:
  std::int64_t frame_period_;
  std::int64_t horizon_;
  std::int64_t last_ = AV_NOPTS_VALUE;
  double due_ = 0;
};

}  // namespace undistort
