#pragma once

#include <vector>

#include "pipeline/ffmpeg/handles.h"

namespace undistort {

// Recodes a stream that a container cannot hold as it is. Packets keep the source's time base.
class StreamConverter {
 public:
  virtual ~StreamConverter() = default;
  const AVCodecParameters& parameters() const { return *parameters_; }
  // Null marks the end.
  virtual std::vector<PacketPtr> convert(const AVPacket* packet) = 0;

 protected:
  ParametersPtr parameters_ = new_parameters();
};

// Each lossless conversion that the stream has, best first: disc PCM to plain PCM, PCM to ALAC, and plain subtitles
// to each other or to ASS. Failures speak of `file`.
std::vector<std::unique_ptr<StreamConverter>> lossless_converters(const AVStream& stream,
                                                                  const std::filesystem::path& file);

// For the sound of a live output, which may have gaps: AAC, and then Opus.
std::vector<std::unique_ptr<StreamConverter>> live_converters(const AVStream& stream,
                                                              const std::filesystem::path& file);

}  // namespace undistort
