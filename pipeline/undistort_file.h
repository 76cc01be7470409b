#pragma once

#include <cstdint>
#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "pipeline/file_settings.h"
#include "pipeline/run_stats.h"
#include "warp/error.h"

namespace undistort {

struct BatchLoan;

struct Progress {
  std::int64_t frames = 0;
  std::int64_t expected_frames = 0;  // An estimate; 0 if there is none.
};

// How a caller follows and steers a run.
struct RunControl {
  // Ends the run early. What is done by then stays, playable, under a name that says it is partial.
  std::stop_token interrupt{};
  // Called when all is set up and after each frame, on the pipeline's threads, one at a time.
  std::function<void(Progress)> on_progress{};
  // The rest is for tests and batches.
  BackendFactory backend{};
  const BatchLoan* batch = nullptr;
};

struct FileReport {
  RunStats stats;
  // What was wrong with the input and where, a line each. The output holds all that could be saved.
  std::vector<std::string> damage;
  // What the input holds and the output does not, a line each. They have been logged as warnings.
  std::vector<std::string> omissions;
  bool interrupted = false;
  std::vector<std::filesystem::path> partial_outputs;  // After an interruption: each route's file or folder.
};

// Corrects files, and returns when that is done. Runs on several threads share nothing. Throws UsageError or Error, and
// then leaves no unfinished output. From its first call, FFmpeg's log goes to logger() at debug level. A program that
// writes to pipes should ignore SIGPIPE.
FileReport undistort_file(const FileSettings& settings, const RunControl& control = {});

}  // namespace undistort
