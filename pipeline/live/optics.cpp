#include "pipeline/live/optics.h"

#include <algorithm>

#include "cuda/trace.h"
#include "pipeline/frame_warp.h"

namespace undistort {

Optics::Optics(Corrector corrector, const EngineSettings& settings, Backend& backend, const FrameRing& ring,
               FrameShape shape, std::shared_ptr<ContentJudge> judge)
    : settings_(settings),
      ring_(ring),
      shape_(shape),
      judge_(std::move(judge)),
      engine_(std::move(corrector), settings, std::shared_ptr<Backend>(&backend, [](Backend*) {})) {
  engine_.hold_view(shape);
  correction_ = engine_.correction(shape.size);
}

std::shared_ptr<Optics> Optics::with(Corrector corrector) const {
  return std::make_shared<Optics>(std::move(corrector), settings_, engine_.backend(), ring_, shape_, judge_);
}

std::shared_ptr<Optics> Optics::unchanging(Size source) const {
  const EngineSettings plain{.sampling = {.interpolation = Interpolation::linear}, .threads = settings_.threads};
  return std::make_shared<Optics>(Corrector::unchanging(), plain, engine_.backend(), ring_, FrameShape{source});
}

Corrected Optics::correct(const AVFrame& source, const PictureFormat& format) {
  const TraceRange range("remap");
  FormatConverter converter(ring_);
  FrameWarp warp(clone_frame(source), format, output_size(), judge_ ? judge_->filter() : settings_.sampling.filter(),
                 engine_, ring_, converter);
  const StageTimes times = warp.wait();
  return {warp.take(converter), times};
}

Corrected Shot::corrected(const PictureFormat& format) const {
  const std::lock_guard lock(mutex_);
  const auto known = std::ranges::find(results_, format, &std::pair<PictureFormat, Corrected>::first);
  const Corrected& result =
      known != results_.end() ? known->second : results_.emplace_back(format, optics->correct(*source, format)).second;
  return {clone_frame(*result.frame), result.times};
}

}  // namespace undistort
