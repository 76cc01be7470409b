#include "pipeline/batch/batch_report.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "config/document/text.h"

namespace undistort {
namespace {

// In the order of FileStatus.
constexpr std::array status_names = {"pending", "done", "unchanged", "damaged", "failed", "skipped"};

const char* status_name(FileStatus status) { return status_names[static_cast<int>(status)]; }

// Bytes that are not UTF-8 become U+FFFD, or are left out.
std::string json_text(const nlohmann::ordered_json& value, bool marks_bad_bytes = true) {
  using Handler = nlohmann::ordered_json::error_handler_t;
  return value.dump(-1, ' ', false, marks_bad_bytes ? Handler::replace : Handler::ignore);
}

void add_report_path(nlohmann::ordered_json& line, const std::string& key, const std::string& path) {
  line[key] = path;
  const bool is_ascii = std::ranges::all_of(path, [](unsigned char byte) { return byte < 0x80; });
  if (is_ascii || json_text(path) == json_text(path, false)) return;
  line[key + "_hex"] = fmt::format("{:02x}", fmt::join(std::vector<std::uint8_t>(path.begin(), path.end()), ""));
}

// The commonest extensions among the skipped files, so that a type that was meant to be corrected is noticed.
std::string skipped_types(const BatchPlan& plan) {
  constexpr std::size_t most = 4;
  std::map<std::string, int> counts;
  for (const BatchFile& file : plan.files) {
    if (file.outcome.status != FileStatus::skipped) continue;
    if (const std::string type = std::filesystem::path(file.input).extension(); !type.empty()) ++counts[type];
  }
  std::vector<std::string> types;
  types.reserve(counts.size());
  for (const auto& [type, count] : counts) types.push_back(type);
  std::ranges::stable_sort(types, std::greater(), [&](const std::string& type) { return counts[type]; });
  if (types.size() > most) {
    types.resize(most);
    types.emplace_back("others");
  }
  return types.empty() ? "" : fmt::format(" ({})", fmt::join(types, ", "));
}

}  // namespace

std::string report_lines(const BatchPlan& plan, const std::filesystem::path& output) {
  const std::string folder = output / "";
  std::string lines;
  for (const BatchFile& file : plan.files) {
    const FileOutcome& outcome = file.outcome;
    nlohmann::ordered_json line;
    line["status"] = status_name(outcome.status);
    add_report_path(line, "input", file.input);
    if (!file.name.empty()) add_report_path(line, "output", folder + file.name);
    for (const std::string& camera : outcome.cameras) line["cameras"].push_back(folder + camera);
    if (outcome.frames > 0) line["frames"] = outcome.frames;
    if (outcome.seconds > 0) line["seconds"] = std::round(outcome.seconds * 1e4) / 1e4;
    std::string message = outcome.message;
    for (const std::string& omission : outcome.omissions) message.append(message.empty() ? "" : "; ").append(omission);
    if (!message.empty()) line["message"] = message;
    lines.append(json_text(line)) += '\n';
  }
  return lines;
}

std::string plan_lines(const BatchPlan& plan, const std::filesystem::path& output) {
  const std::string folder = output / "";
  std::string lines;
  for (const BatchFile& file : plan.files) {
    const FileOutcome& outcome = file.outcome;
    const std::string line =
        fmt::format("{:<9} {}{}", outcome.status == FileStatus::pending ? outcome.message : status_name(outcome.status),
                    file.input, file.name.empty() ? "" : " -> " + folder + file.name);
    lines.append(printable(line, line.size())) += '\n';
  }
  return lines;
}

std::string batch_summary(const BatchPlan& plan) {
  std::map<FileStatus, int> counts;
  for (const BatchFile& file : plan.files) ++counts[file.outcome.status];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [status, count] : counts) parts.push_back(fmt::format("{} {}", count, status_name(status)));
  const auto replaced =
      std::ranges::count_if(plan.files, [](const auto& file) { return file.is_made && file.replaces; });
  const auto lacking =
      std::ranges::count_if(plan.files, [](const auto& file) { return !file.outcome.omissions.empty(); });
  std::string summary = fmt::format("{} file{}{}{}{}", plan.files.size(), plan.files.size() == 1 ? "" : "s",
                                    parts.empty() ? "" : ": ", fmt::join(parts, ", "), skipped_types(plan));
  if (replaced > 0) summary += fmt::format(", {} earlier output{} replaced", replaced, replaced == 1 ? "" : "s");
  if (lacking > 0) summary += fmt::format(", {} with part of the input left out", lacking);
  return summary;
}

bool has_bad_files(const BatchPlan& plan) {
  return std::ranges::any_of(plan.files, [](const BatchFile& file) {
    return file.outcome.status == FileStatus::failed || file.outcome.status == FileStatus::damaged;
  });
}

}  // namespace undistort
