#pragma once

#include <cstdint>
#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "pipeline/backend_start.h"
#include "pipeline/file_settings.h"
#include "pipeline/run_stats.h"
#include "pipeline/undistorter.h"

namespace undistort {

struct Progress {
  std::int64_t frames = 0;
  std::int64_t expected_frames = 0;  // An estimate; 0 if there is none.
};

// What the run of one file borrows from a batch, which also writes the camera files and gives the output its name.
struct BatchLoan {
  Backend& backend;
  JpegModels& jpeg_models;
  // In place of the settings' geometry: an engine on that backend, holding the view for a first frame of this shape.
  std::function<std::shared_ptr<Undistorter>(FrameShape)> engine_for;
  std::filesystem::path working_path;  // Receives the output, whole or not.
};

// How a caller follows and steers a run.
struct RunControl {
  // Ends the run early. What is done by then stays, playable, under a name that says it is partial.
  std::stop_token interrupt;
  // Called when all is set up and after each frame, on the pipeline's threads, one at a time.
  std::function<void(Progress)> on_progress;
  // Stands in for make_backend().
  BackendFactory backend;
  const BatchLoan* batch = nullptr;
};

struct FileReport {
  RunStats stats;
  // What was wrong with the input and where, a line each. The output holds all that could be saved.
  std::vector<std::string> damage;
  bool interrupted = false;
  std::vector<std::filesystem::path> partial_outputs;  // After an interruption: each route's file or folder.
};

// Corrects files. Throws UsageError or Error, and then leaves no output. From its first call, FFmpeg's log goes to
// logger() at debug level. A program that writes to pipes should ignore SIGPIPE.
FileReport undistort_file(const FileSettings& settings, const RunControl& control = {});

}  // namespace undistort
