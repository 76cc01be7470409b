#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace undistort {

struct StageMilliseconds {
  double capture = 0;
  double upload = 0;
  double kernel = 0;
  double download = 0;
  double encode = 0;
};

struct RunStats {
  std::string backend;
  std::string decoder;
  std::string encoder;
  std::int64_t frames = 0;
  std::int64_t dropped = 0;    // Frames of the input that could not be decoded.
  double seconds = 0;          // The whole run, start-up included.
  double startup_seconds = 0;  // Until the stages ran.
  std::int64_t uploaded_bytes = 0;
  std::int64_t downloaded_bytes = 0;
  double latency_p50_ms = 0;  // From a frame's leaving the decoder to the encoder's having taken it.
  double latency_p99_ms = 0;
  StageMilliseconds stage_ms;  // Means for a frame, without the waits on other stages.

  double fps() const { return seconds > 0 ? static_cast<double>(frames) / seconds : 0; }
  // The stage that took longest over the whole run, or "startup".
  std::string limited_by() const;
};

std::string stats_json(const RunStats& stats);

// Sums up frames in memory that does not grow with their number.
class StatsRecorder {
 public:
  void add_frame(const StageMilliseconds& stages, double latency_ms);
  // Time that the encoder took after its last frame.
  void add_flush(double ms) { total_.encode += ms; }
  std::int64_t frames() const { return frames_; }
  // Fills in the frames, the latencies (to 1 %) and the stages.
  RunStats summary() const;

 private:
  double latency_quantile(double share) const;

  std::int64_t frames_ = 0;
  StageMilliseconds total_;
  std::map<long, std::int64_t> latency_counts_;  // By the logarithm of the latency.
};

}  // namespace undistort
