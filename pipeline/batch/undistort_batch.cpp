#include "pipeline/batch/undistort_batch.h"

#include "pipeline/batch/batch_report.h"
#include "pipeline/batch/dispatcher.h"
#include "pipeline/batch/resume.h"
#include "pipeline/batch/run_record.h"
#include "warp/error.h"
#include "warp/stopwatch.h"

namespace undistort {

namespace fs = std::filesystem;

BatchReport undistort_batch(BatchPlan& plan, const BatchSettings& settings, const BatchControl& control) {
  const double start = steady_seconds();
  const RunRecord report_file(RunRecord::Kind::report, plan, settings);
  const RunRecord stats_file(RunRecord::Kind::stats, plan, settings);
  // An earlier run must have ended before its outputs are looked at, but a refusal leaves no new folder.
  std::optional<OutputFolder> folder;
  if (fs::exists(settings.output / batch_state_folder)) folder.emplace(settings.output, settings.shard);
  EarlierOutputs earlier = compare_with_outputs(plan, settings);
  if (!folder) folder.emplace(settings.output, settings.shard);
  folder->note(earlier.confirmed);

  BatchReport report = dispatch_files(plan, settings, *folder, control);
  report.stats.seconds = steady_seconds() - start;
  try {
    const std::string lines = report_lines(plan, settings.output);
    remove_superseded(std::move(earlier), plan, *folder, settings.shard);
    if (settings.report.empty()) folder->put_report(plan.files.size(), lines);
    report_file.write(lines);
    stats_file.write(stats_json(report.stats));
  } catch (const Error& error) {
    throw Error(batch_summary(plan) + "; " + error.what());
  }
  report.report = settings.report.empty() ? settings.output / batch_report_name(settings.shard) : report_file.path();
  return report;
}

}  // namespace undistort
