#pragma once

#include "pipeline/encode/carried_streams.h"
#include "pipeline/encode/video_encoder.h"
#include "pipeline/ffmpeg/byte_stream.h"

namespace undistort {

// A video file or pipe: the corrected frames, with the input's other streams and metadata.
class VideoSink : public Sink {
 public:
  explicit VideoSink(const SinkSetup& setup);

  PictureFormat format_for(const AVFrame& source) const override { return encoder_.format_for(source); }
  std::string encoder_name() const override { return encoder_.name(); }
  void write(Picture picture) override;
  void finish() override;
  void commit() override;
  std::filesystem::path keep_partial() override;

 private:
  void set_timing(const SinkSetup& setup, Dictionary& options);
  void retime(AVFrame& frame);
  void encode(FramePtr frame);
  void mux(AVPacket& packet);

  const std::filesystem::path name_;
  const AVRational source_time_base_;
  const AVRational frame_period_;
  const Container container_;
  VideoEncoder encoder_;
  std::optional<OutputFile> file_;  // None for standard output.
  std::optional<ByteStream> bytes_;
  MuxerPtr muxer_;
  CarriedStreams streams_;
  std::vector<std::int64_t> last_dts_;  // For each stream.
  std::int64_t first_source_time_ = AV_NOPTS_VALUE;
  std::int64_t last_frame_time_ = AV_NOPTS_VALUE;
  bool reported_uneven_rate_ = false;
};

}  // namespace undistort
