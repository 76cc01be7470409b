#include "pipeline/run_stats.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

namespace undistort {
namespace {

constexpr double latency_bins_per_e = 100;
constexpr std::array<std::pair<const char*, double StageMilliseconds::*>, 5> all_stages{{
    {"capture", &StageMilliseconds::capture},
    {"upload", &StageMilliseconds::upload},
    {"kernel", &StageMilliseconds::kernel},
    {"download", &StageMilliseconds::download},
    {"encode", &StageMilliseconds::encode},
}};

}  // namespace

std::string RunStats::limited_by() const {
  const auto [name, slowest] =
      std::ranges::max(all_stages, {}, [&](const auto& stage) { return stage_ms.*stage.second; });
  return stage_ms.*slowest * static_cast<double>(frames) > 1000 * startup_seconds ? name : "startup";
}

std::string stats_json(const RunStats& stats) {
  nlohmann::ordered_json json = {
      {"backend", stats.backend},
      {"decoder", stats.decoder},
      {"encoder", stats.encoder},
      {"frames", stats.frames},
      {"dropped", stats.dropped},
      {"seconds", stats.seconds},
      {"startup_seconds", stats.startup_seconds},
      {"fps", stats.fps()},
      {"limited_by", stats.limited_by()},
      {"link_bytes", {{"upload", stats.uploaded_bytes}, {"download", stats.downloaded_bytes}}},
      {"latency_ms", {{"p50", stats.latency_p50_ms}, {"p99", stats.latency_p99_ms}}}};
  for (const auto& [name, stage] : all_stages) json["stage_ms"][name] = stats.stage_ms.*stage;
  return json.dump(2) + "\n";
}

void StatsRecorder::add_frame(const StageMilliseconds& stages, double latency_ms) {
  ++frames_;
  for (const auto& [name, stage] : all_stages) total_.*stage += stages.*stage;
  ++latency_counts_[std::lround(std::log(std::max(latency_ms, 1e-6)) * latency_bins_per_e)];
}

RunStats StatsRecorder::summary() const {
  RunStats stats{.frames = frames_, .latency_p50_ms = latency_quantile(0.5), .latency_p99_ms = latency_quantile(0.99)};
  if (frames_ == 0) return stats;
  for (const auto& [name, stage] : all_stages) stats.stage_ms.*stage = total_.*stage / static_cast<double>(frames_);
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
