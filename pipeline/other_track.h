#pragma once

#include "pipeline/capture/video_source.h"
#include "pipeline/content/content_judge.h"
#include "pipeline/encode/sink.h"
#include "pipeline/engine.h"
#include "pipeline/ffmpeg/convert.h"

namespace undistort {

// A file's video track beside the main one, corrected with the same calibration. It reads the file by itself, so that
// the sink can take each frame when the main track has come that far. One thread at a time may use it.
class OtherTrack {
 public:
  // Throws Error if the track cannot be decoded, or the calibration does not fit it. All but the token must outlive it.
  OtherTrack(const std::filesystem::path& input, int stream, const FileSettings& settings, const Undistorter& main,
             const FrameRing& ring, const std::stop_token& stop);

  const Source& source() const { return source_; }
  // The main track's setup, with this one's frames. It holds until the first take().
  SinkSetup sink_setup(const SinkSetup& main) const;

  // The frame that take() will correct, or null after the last.
  const AVFrame* next() const { return next_.get(); }
  FramePtr take(const PictureFormat& format);

 private:
  const FileSettings& settings_;
  const FrameRing& ring_;
  JpegModels jpeg_models_;
  BackendStart backend_;
  Undistorter engine_;
  ContentJudge judge_;
  VideoSource source_;
  FormatConverter converter_;
  FramePtr next_;
  Correction correction_;
};

}  // namespace undistort
