#pragma once

#include <mutex>

#include "pipeline/content/content_judge.h"
#include "pipeline/encode/picture_format.h"
#include "pipeline/engine.h"
#include "pipeline/ffmpeg/frame_ring.h"
#include "pipeline/orientation.h"

namespace undistort {

struct Corrected {
  FramePtr frame;
  StageTimes times;
};

// One calibration and view, fitted to a source. Any thread may call it. The backend and the ring outlive it.
class Optics {
 public:
  // Throws UsageError if the calibration does not fit frames of this shape. A judge chooses the filter.
  Optics(Corrector corrector, const EngineSettings& settings, Backend& backend, const FrameRing& ring, FrameShape shape,
         std::shared_ptr<ContentJudge> judge = {});

  // Another correction of the same source.
  std::shared_ptr<Optics> with(Corrector corrector) const;
  // What leaves frames of this size as they are, and changes only their format.
  std::shared_ptr<Optics> unchanging(Size source) const;

  const Corrector& corrector() const { return engine_.corrector(); }
  const Correction& correction() const { return correction_; }
  Size output_size() const { return correction_.output_size(); }
  Orientation orientation() const { return {shape_.quarter_turns, shape_.mirrored}; }
  Gpu* gpu() const { return engine_.backend().gpu(); }

  // Throws UsageError if the calibration does not fit frames of this size too.
  void check_fit(Size source) { engine_.correction(source); }
  // The first call for a pair of formats builds their map.
  Corrected correct(const AVFrame& source, const PictureFormat& format);

 private:
  const EngineSettings settings_;
  const FrameRing& ring_;
  const FrameShape shape_;
  const std::shared_ptr<ContentJudge> judge_;
  Undistorter engine_;
  Correction correction_;
};

// A frame of the source on its way to all outputs. It is corrected only when one of them takes it, and once for each
// format. Any thread may call it.
class Shot {
 public:
  Shot(FramePtr frame, std::shared_ptr<Optics> its_optics, double arrival, double decoding_ms)
      : source(std::move(frame)), optics(std::move(its_optics)), arrived(arrival), decode_ms(decoding_ms) {}

  // The frame shares its pixels with the other outputs.
  Corrected corrected(const PictureFormat& format) const;

  const FramePtr source;  // Its times are in microseconds.
  const std::shared_ptr<Optics> optics;
  const double arrived;  // When its last byte had been read, in steady seconds.
  const double decode_ms;

 private:
  mutable std::mutex mutex_;
  mutable std::vector<std::pair<PictureFormat, Corrected>> results_;
};

using ShotPtr = std::shared_ptr<const Shot>;

}  // namespace undistort
