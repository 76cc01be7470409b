#include "pipeline/run_stats.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace undistort {
namespace {

constexpr double latency_bins_per_e = 100;
constexpr auto all_stages = {&StageMilliseconds::capture, &StageMilliseconds::upload, &StageMilliseconds::kernel,
                             &StageMilliseconds::download, &StageMilliseconds::encode};

}  // namespace

std::string stats_json(const RunStats& stats) {
  const StageMilliseconds& ms = stats.stage_ms;
  const nlohmann::ordered_json json = {{"backend", stats.backend},
                                       {"frames", stats.frames},
                                       {"dropped", stats.dropped},
                                       {"seconds", stats.seconds},
                                       {"fps", stats.fps()},
                                       {"latency_ms", {{"p50", stats.latency_p50_ms}, {"p99", stats.latency_p99_ms}}},
                                       {"stage_ms",
                                        {{"capture", ms.capture},
                                         {"upload", ms.upload},
                                         {"kernel", ms.kernel},
                                         {"download", ms.download},
                                         {"encode", ms.encode}}}};
  return json.dump(2) + "\n";
}

void StatsRecorder::add_frame(const StageMilliseconds& stages, double latency_ms) {
  ++frames_;
  for (const auto stage : all_stages) total_.*stage += stages.*stage;
  ++latency_counts_[std::lround(std::log(std::max(latency_ms, 1e-6)) * latency_bins_per_e)];
}

RunStats StatsRecorder::summary() const {
  RunStats stats{.frames = frames_, .latency_p50_ms = latency_quantile(0.5), .latency_p99_ms = latency_quantile(0.99)};
  if (frames_ == 0) return stats;
  for (const auto stage : all_stages) stats.stage_ms.*stage = total_.*stage / static_cast<double>(frames_);
  return stats;
}

double StatsRecorder::latency_quantile(double share) const {
  std::int64_t seen = 0;
  for (const auto& [bin, count] : latency_counts_) {
    seen += count;
    if (seen >= share * frames_) return std::exp(bin / latency_bins_per_e);
  }
  return 0;
}

}  // namespace undistort
