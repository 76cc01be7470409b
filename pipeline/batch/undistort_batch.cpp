#include "pipeline/batch/undistort_batch.h"

#include <iostream>

#include "pipeline/batch/batch_report.h"
#include "pipeline/batch/dispatcher.h"
#include "pipeline/batch/output_names.h"
#include "pipeline/batch/resume.h"
#include "pipeline/ffmpeg/byte_stream.h"
#include "pipeline/output_file.h"
#include "warp/error.h"
#include "warp/stopwatch.h"

namespace undistort {
namespace {

namespace fs = std::filesystem;

// A file about the run. Each run replaces it, so that the same command can be given again.
class RunRecord {
 public:
  RunRecord(fs::path path, const BatchPlan& plan, const BatchSettings& settings) : path_(std::move(path)) {
    if (path_.empty() || is_standard_stream(path_)) return;
    if (media_kind_of_name(path_) != MediaKind::other) throw UsageError(path_.string() + ": is no name for JSON");
    std::vector<fs::path> inputs = plan.sources;
    std::error_code unreachable;
    if (fs::exists(path_, unreachable)) {
      for (const BatchFile& file : plan.files) {
        if (!file.name.empty()) inputs.emplace_back(file.input);
      }
    }
    OutputRules(true, inputs).check(path_);
    if (!fs::is_directory(real_path(path_).parent_path()) &&
        real_path(path_).parent_path() != real_path(settings.output)) {
      fail_to_write(path_, ENOENT);
    }
  }

  void write(const std::string& content) const {
    if (is_standard_stream(path_)) {
      std::cout << content;
    } else if (!path_.empty()) {
      OutputFile file(path_, OutputRules(true));
      file.write(content);
      file.commit();
    }
  }

 private:
  fs::path path_;
};

}  // namespace

BatchReport undistort_batch(BatchPlan& plan, const BatchSettings& settings, const BatchControl& control) {
  const double start = steady_seconds();
  const RunRecord report_file(settings.report, plan, settings);
  const RunRecord stats_file(settings.stats, plan, settings);
  // An earlier run must have ended before its outputs are looked at, but a refusal leaves no new folder.
  std::optional<OutputFolder> folder;
  if (fs::exists(settings.output / batch_state_folder)) folder.emplace(settings.output, settings.shard);
  std::set<std::string> earlier_cameras = compare_with_outputs(plan, settings);
  if (!folder) folder.emplace(settings.output, settings.shard);

  BatchReport report = dispatch_files(plan, settings, *folder, control);
  report.stats.seconds = steady_seconds() - start;
  remove_superseded(std::move(earlier_cameras), plan, *folder, settings.shard);
  const std::string lines = report_lines(plan, settings.output);
  if (settings.report.empty()) folder->put(plan.files.size(), batch_report_name(settings.shard), lines);
  report_file.write(lines);
  stats_file.write(stats_json(report.stats));
  report.report = settings.report.empty() ? settings.output / batch_report_name(settings.shard) : settings.report;
  return report;
}

}  // namespace undistort
