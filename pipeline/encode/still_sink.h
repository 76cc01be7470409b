#pragma once

#include "pipeline/encode/sequence_files.h"
#include "pipeline/encode/sink.h"
#include "pipeline/ordered_tasks.h"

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
  CodecPtr open_encoder_for(const AVFrame& frame, const PictureFormat& format, Size size) const;
  std::string encode(AVFrame& frame, std::string_view source_file) const;
  void write_file(const Picture& picture) const;

  const std::filesystem::path name_;
  const RunSettings& settings_;
  const SourceInfo& source_;
  const Size source_size_;
  const Size output_size_;
  const AVRational pixel_aspect_;
  const std::optional<double> focal_ratio_;
  const AVCodec* encoder_ = nullptr;  // Null for JPEG.
  Gpu* gpu_ = nullptr;                // Set if it codes the JPEG files.
  int jpeg_quality_ = 95;
  std::int64_t frames_ = 0;
  std::optional<OutputFile> single_;
  std::optional<SequenceFiles> sequence_;
  OrderedTasks<void> writing_;
};

}  // namespace undistort
