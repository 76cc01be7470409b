#pragma once

#include "pipeline/capture/input_decoders.h"
#include "pipeline/capture/source.h"
#include "pipeline/name_pattern.h"
#include "pipeline/ordered_tasks.h"
#include "pipeline/stills/still_codec.h"

namespace undistort {

// One still, or a numbered sequence whose files are decoded side by side.
class StillSource : public Source {
 public:
  StillSource(const SourceSetup& setup, std::optional<NamePattern> pattern);

  std::optional<Picture> read() override;
  std::int64_t lost_frames() const override { return lost_frames_; }

 private:
  std::filesystem::path path_at(std::size_t index) const;
  DecodedStill decode(std::size_t index);
  void choose_decoders(AVCodecID codec, Size size);
  DecodedStill decode_first();
  void name_omissions(const DecodedStill& still, bool is_first) const;

  const std::optional<NamePattern> pattern_;
  const FrameRing& ring_;
  BackendStart& backend_;
  const Levels levels_;
  const EncodeSettings& encode_;
  const std::filesystem::path output_;  // Empty if the frames are not saved, so that nothing is lost.
  InputDecoders decoders_;
  std::vector<std::int64_t> numbers_;  // Of the chosen files.
  std::size_t started_ = 1;
  std::size_t taken_ = 0;
  std::int64_t lost_frames_ = 0;
  OrderedTasks<DecodedStill> decoding_;
};

}  // namespace undistort
