#include "pipeline/batch/run_record.h"

#include <algorithm>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>

#include "pipeline/batch/output_folder.h"
#include "pipeline/ffmpeg/byte_stream.h"
#include "pipeline/output_file.h"
#include "warp/error.h"

namespace undistort {
namespace {

namespace fs = std::filesystem;

bool is_record_stream(const fs::path& path) {
  std::error_code unreachable;
  // /dev/stdout leads to a regular file if that is where the shell sends it.
  return is_standard_stream(path) || fs::is_other(path, unreachable) || path.parent_path() == "/dev";
}

// By the keys of its first JSON value.
bool is_earlier_record(const fs::path& path, RunRecord::Kind kind) {
  std::error_code unreachable;
  if (!fs::is_regular_file(path, unreachable)) return false;
  if (fs::is_empty(path, unreachable)) return true;
  try {
    std::ifstream file(path);
    nlohmann::json first;
    file >> first;
    return kind == RunRecord::Kind::report ? first.contains("status") && first.contains("input")
                                           : first.contains("backend") && first.contains("frames");
  } catch (const nlohmann::json::exception&) {
    return false;
  }
}

bool is_written_by_batch(const fs::path& path, RunRecord::Kind kind, const BatchPlan& plan,
                         const BatchSettings& settings) {
  const std::string name = real_path(path).lexically_relative(real_path(settings.output));
  const bool is_fit = kind == RunRecord::Kind::report && !name.starts_with(batch_state_folder);
  return (is_reserved_by_batch(name) && !is_fit) || std::ranges::binary_search(plan.files, name, {}, &BatchFile::name);
}

}  // namespace

RunRecord::RunRecord(Kind kind, const BatchPlan& plan, const BatchSettings& settings)
    : path_(kind == Kind::report ? settings.report : settings.stats) {
  if (path_.empty() || is_record_stream(path_)) return;
  if (media_kind_of_name(path_) != MediaKind::other) throw UsageError(path_.string() + ": is no name for JSON");
  if (kind == Kind::stats && !settings.report.empty() && real_path(path_) == real_path(settings.report)) {
    throw UsageError(path_.string() + ": cannot be both --report and --stats");
  }
  if (settings.shard.count > 1) {
    path_.replace_filename(path_.stem().string() + "-" + settings.shard.name() + path_.extension().string());
  }
  if (is_written_by_batch(path_, kind, plan, settings)) {
    throw UsageError(path_.string() + ": is one of the batch's own files; choose another name");
  }
  std::vector<fs::path> inputs = plan.sources;
  std::error_code unreachable;
  if (fs::exists(path_, unreachable)) {
    for (const BatchFile& file : plan.files) {
      if (!file.name.empty()) inputs.emplace_back(file.input);
    }
  }
  OutputRules(settings.overwrite || is_earlier_record(path_, kind), inputs).check(path_);
  const fs::path folder = real_path(path_).parent_path();
  if (!fs::is_directory(folder) && folder != real_path(settings.output)) fail_to_write(path_, ENOENT);
}

void RunRecord::write(const std::string& content) const {
  if (is_standard_stream(path_)) {
    std::cout << content;
  } else if (!path_.empty()) {
    OutputFile file(path_, OutputRules(true));
    file.write(content);
    file.commit();
  }
}

}  // namespace undistort
