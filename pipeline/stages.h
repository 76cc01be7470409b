#pragma once

#include <functional>
#include <span>
#include <stop_token>
#include <vector>

#include "pipeline/content/content_judge.h"
#include "pipeline/encode/sink.h"
#include "pipeline/engine.h"
#include "pipeline/run_stats.h"

namespace undistort {

// The three stages between one source and one sink, which all outlive the run.
struct Stages {
  Source& source;
  std::vector<Picture> opening;  // What has been read from it already.
  Undistorter& engine;
  const FrameRing& ring;
  Sink& sink;
  Size output_size;
  ContentJudge& judge;
  std::stop_token interrupt;  // Ends capture; what was captured is still written.
  // Called on the encode stage's thread, with a frame's costs and its latency in milliseconds.
  std::function<void(const StageMilliseconds&, double)> on_frame;
  // If set, it sees each frame before it is corrected, on the remap stage's thread.
  std::function<void(const AVFrame&)> on_source;
  bool is_finished = false;  // Set when the sink is, even if another route then fails.
};

struct StagesOutcome {
  bool interrupted = false;
  double flush_ms = 0;  // What the sink took after its last frame.
};

// Runs every route at once, to the end of its source, and finishes its sink. The first stage to fail requests `abort`,
// which ends all the others; its exception is then rethrown.
StagesOutcome run_stages(std::span<Stages> routes, std::stop_source abort);

}  // namespace undistort
