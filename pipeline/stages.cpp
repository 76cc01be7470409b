#include "pipeline/stages.h"

#include <atomic>
#include <deque>

#include "cuda/trace.h"
#include "pipeline/bounded_queue.h"
#include "pipeline/frame_warp.h"
#include "pipeline/run_together.h"
#include "warp/stopwatch.h"

namespace undistort {
namespace {

// Enough for upload, kernel and download to overlap, and to ride out a slow frame in a codec.
constexpr std::size_t queued_steps = 4;

double milliseconds_since(double start) { return 1000 * (steady_seconds() - start); }

struct Step {
  Picture picture;
  double capture_ms = 0;
  double captured = steady_seconds();
  std::unique_ptr<FrameWarp> warp;
};

// Returns whether it was interrupted.
bool capture_stage(Stages& stages, BoundedQueue<Step>& out) {
  for (Picture& picture : stages.opening) out.push({.picture = std::move(picture)});
  while (!stages.interrupt.stop_requested()) {
    const double start = steady_seconds();
    std::optional<Picture> picture = [&] {
      const TraceRange range("capture");
      return stages.source.read();
    }();
    if (!picture || !out.push({.picture = std::move(*picture), .capture_ms = milliseconds_since(start)})) break;
  }
  out.close();
  return stages.interrupt.stop_requested();
}

void remap_stage(const Stages& stages, BoundedQueue<Step>& in, BoundedQueue<Step>& out) {
  FormatConverter converter(stages.ring);
  while (std::optional<Step> step = in.pop()) {
    if (step->picture.frame) {
      const TraceRange range("remap");
      if (stages.on_source) stages.on_source(*step->picture.frame);
      const Interpolation filter = stages.judge.filter_for(*step->picture.frame);
      const PictureFormat format = stages.sink.format_for(*step->picture.frame);
      step->warp = std::make_unique<FrameWarp>(std::move(step->picture.frame), format, stages.output_size, filter,
                                               stages.engine, stages.ring, converter);
    }
    out.push(std::move(*step));
  }
  out.close();
}

// Returns the milliseconds that the sink took to finish.
double encode_stage(Stages& stages, BoundedQueue<Step>& in, const std::stop_token& abort) {
  FormatConverter converter(stages.ring);
  while (std::optional<Step> step = in.pop()) {
    const StageTimes device = step->warp ? step->warp->wait() : StageTimes();
    const TraceRange range("encode");
    const double start = steady_seconds();
    if (step->warp) step->picture.frame = step->warp->take(converter);
    stages.sink.write(std::move(step->picture));
    if (!step->warp) continue;
    stages.on_frame({.capture = step->capture_ms,
                     .upload = device.upload.ms(),
                     .kernel = device.kernel.ms(),
                     .download = device.download.ms(),
                     .encode = milliseconds_since(start)},
                    milliseconds_since(step->captured));
  }
  const TraceRange range("encode");
  const double start = steady_seconds();
  if (abort.stop_requested()) return 0;
  stages.sink.finish();
  stages.is_finished = true;
  return milliseconds_since(start);
}

}  // namespace

StagesOutcome run_stages(std::span<Stages> routes, std::stop_source abort) {
  std::deque<BoundedQueue<Step>> queues;
  std::vector<std::function<void()>> tasks;
  std::atomic<bool> interrupted = false;
  std::atomic<double> flush_ms = 0;
  for (Stages& stages : routes) {
    BoundedQueue<Step>& captured = queues.emplace_back(queued_steps, abort.get_token());
    BoundedQueue<Step>& submitted = queues.emplace_back(queued_steps, abort.get_token());
    tasks.emplace_back([&] {
      if (capture_stage(stages, captured)) interrupted = true;
    });
    tasks.emplace_back([&] { remap_stage(stages, captured, submitted); });
    tasks.emplace_back([&] { flush_ms += encode_stage(stages, submitted, abort.get_token()); });
  }
  // One picture fits in the queues, so its stages need no threads.
  if (routes.size() == 1 && routes.front().source.info().kind == SourceKind::still) {
    for (const std::function<void()>& task : tasks) task();
  } else {
    run_together(tasks, abort);
  }
  return {interrupted, flush_ms};
}

}  // namespace undistort
