#include "pipeline/live/live_report.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

namespace undistort {
namespace {

constexpr std::array<std::pair<const char*, std::int64_t DropCounts::*>, 7> drop_causes{{
    {"source", &DropCounts::source},
    {"undecodable", &DropCounts::undecodable},
    {"slow_decoder", &DropCounts::slow_decoder},
    {"wrong_size", &DropCounts::wrong_size},
    {"slow_output", &DropCounts::slow_output},
    {"output_down", &DropCounts::output_down},
    {"file_lost", &DropCounts::file_lost},
}};

}  // namespace

std::int64_t DropCounts::total() const {
  std::int64_t sum = 0;
  for (const auto& [name, count] : drop_causes) sum += this->*count;
  return sum;
}

std::string DropCounts::text() const {
  std::vector<std::string> parts;
  for (const auto& [name, count] : drop_causes) {
    if (this->*count > 0) std::ranges::replace(parts.emplace_back(fmt::format("{} {}", name, this->*count)), '_', ' ');
  }
  return parts.empty() ? "0 dropped" : fmt::format("{} dropped ({})", total(), fmt::join(parts, ", "));
}

std::string live_stats_json(const LiveReport& report) {
  using Json = nlohmann::ordered_json;
  Json json = Json::parse(stats_json(report.stats));
  json.erase("encoder");
  json.erase("limited_by");
  for (const auto& [name, count] : drop_causes) json["dropped_by"][name] = report.drops.*count;
  json["damaged"] = report.damaged;
  json["reconnections"] = report.reconnections;
  json["reloads"] = report.reloads;
  json["shortfalls"] = report.shortfalls;
  for (const OutputReport& output : report.outputs) {
    const Json own = Json::parse(stats_json(output.stats));
    json["outputs"].push_back({{"name", output.name},
                               {"frames", output.stats.frames},
                               {"dropped", output.dropped_as_slow + output.dropped_while_down + output.lost_with_files},
                               {"latency_ms", own["latency_ms"]},
                               {"stage_ms", own["stage_ms"]},
                               {"failure", output.failure.empty() ? Json() : Json(output.failure)}});
  }
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace undistort
