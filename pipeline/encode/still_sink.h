#pragma once

#include "pipeline/encode/sequence_files.h"
#include "pipeline/encode/sink.h"
#include "pipeline/ordered_tasks.h"
#include "pipeline/stills/still_metadata.h"

namespace undistort {

// One still, or a numbered sequence whose files are encoded side by side.
class StillSink : public Sink {
 public:
  StillSink(const SinkSetup& setup, AVCodecID codec, std::optional<NamePattern> pattern);

  PictureFormat format_for(const AVFrame& source) const override;
  std::string encoder_name() const override;
  void write(Picture picture) override;
  void finish() override;
  void commit() override;
  std::filesystem::path keep_partial() override;

 private:
  CodecPtr open_encoder_for(const AVFrame& frame, PictureFormat format, Size size) const;
  std::string encode(AVFrame& frame, std::string_view source_file) const;
  std::string encode_with_tags(const Picture& picture, const StillHeritage& heritage, TagLosses& losses) const;
  void refuse_lossy_jpeg() const;
  void write_file(const Picture& picture) const;

  const std::filesystem::path name_;
  const AVCodecID codec_;
  const RunSettings& settings_;
  const SourceInfo& source_;
  const Size source_size_;
  const Size output_size_;
  const AVRational pixel_aspect_;
  const std::optional<double> focal_ratio_;
  const AVCodec* encoder_ = nullptr;  // Null for JPEG and HEIF.
  Gpu* gpu_ = nullptr;                // Set if it codes the JPEG files.
  std::optional<int> quality_;        // Of JPEG and HEIF, if it is given.
  bool is_lossless_heif_ = false;
  std::vector<AVPixelFormat> heif_formats_;
  std::int64_t frames_ = 0;
  std::optional<OutputFile> single_;
  std::optional<SequenceFiles> sequence_;
  OrderedTasks<void> writing_;
};

}  // namespace undistort
