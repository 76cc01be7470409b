#include "pipeline/other_track.h"

#include "pipeline/frame_warp.h"

namespace undistort {

OtherTrack::OtherTrack(const std::filesystem::path& input, int stream, const FileSettings& settings,
                       const Undistorter& main, const FrameRing& ring, const std::stop_token& stop)
    : settings_(settings),
      ring_(ring),
      backend_(main.backend(), jpeg_models_),
      engine_(main.corrector(), settings.engine, {std::shared_ptr<void>(), &main.backend()}),
      judge_(settings.engine.sampling, main.corrector(), input.string() + ", stream " + std::to_string(stream)),
      source_({input, settings, ring, backend_, false, stop}, stream),
      converter_(ring),
      next_(std::move(read_first_frame(source_, settings.selection).back().frame)) {
  engine_.hold_view(source_.info().shape_of(*next_));
  correction_ = engine_.correction(size_of(*next_));
  judge_.filter_for(*next_);  // Its question must come before any work.
}

SinkSetup OtherTrack::sink_setup(const SinkSetup& main) const {
  return {.path = main.path,
          .settings = main.settings,
          .rules = main.rules,
          .source = source_.info(),
          .first = *next_,
          .output_size = correction_.output_size(),
          .pixel_aspect = output_pixel_aspect(source_.info().pixel_aspect, correction_, settings_.geometry.inverse),
          .gpu = main.gpu};
}

FramePtr OtherTrack::take(const PictureFormat& format) {
  const Interpolation filter = judge_.filter_for(*next_);
  FrameWarp warp(std::move(next_), format, correction_.output_size(), filter, engine_, ring_, converter_);
  if (std::optional<Picture> picture = source_.read()) next_ = std::move(picture->frame);
  warp.wait();
  return warp.take(converter_);
}

}  // namespace undistort
