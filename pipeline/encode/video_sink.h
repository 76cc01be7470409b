#pragma once

#include "pipeline/encode/video_writer.h"
#include "pipeline/ffmpeg/byte_stream.h"

namespace undistort {

// A video file or pipe: the corrected frames, with the input's other streams and metadata.
class VideoSink : public Sink {
 public:
  explicit VideoSink(const SinkSetup& setup);

  PictureFormat format_for(const AVFrame& source) const override { return writer_.encoder().format_for(source); }
  std::string encoder_name() const override { return writer_.encoder().name(); }
  void write(Picture picture) override { writer_.write(std::move(picture)); }
  void finish() override;
  void commit() override;
  std::filesystem::path keep_partial() override;

 private:
  void put_index_first();

  const std::stop_token stop_;
  VideoWriter writer_;
  std::optional<OutputFile> file_;  // None for standard output.
  std::optional<ByteStream> bytes_;
  std::optional<ByteStream> written_bytes_;  // The same file, for an MP4 muxer to read back.
};

}  // namespace undistort
