#pragma once

#include "pipeline/encode/carried_streams.h"
#include "pipeline/encode/video_encoder.h"

namespace undistort {

// Codes frames and muxes them with the input's other streams and metadata, into bytes that its owner provides.
class VideoWriter {
 public:
  // Writes nothing yet. Throws UsageError if the container could not hold the input.
  VideoWriter(const SinkSetup& setup, Container container);

  const VideoEncoder& encoder() const { return encoder_; }
  // These two may be adjusted until start().
  AVFormatContext& muxer() const { return *muxer_; }
  Dictionary& muxer_options() { return options_; }

  // Writes the header. `bytes` is null for a muxer that makes its own connection, and otherwise outlives all writing.
  void start(AVIOContext* bytes);
  void write(Picture picture);
  void finish();
  // In place of finish(), for a muxer that has made its own connection, which nothing else closes.
  void close_connection();

 private:
  void set_timing(const SinkSetup& setup);
  std::int64_t time_on_beat(const AVFrame& frame);
  void retime(AVFrame& frame);
  void encode(FramePtr frame);
  void mux(AVPacket& packet);

  const std::filesystem::path name_;
  const AVRational source_time_base_;
  const AVRational frame_period_;
  const Container container_;
  VideoEncoder encoder_;
  MuxerPtr muxer_;
  Dictionary options_;
  CarriedStreams streams_;
  std::vector<std::int64_t> last_dts_;  // For each stream.
  std::int64_t first_source_time_ = AV_NOPTS_VALUE;
  std::int64_t last_frame_time_ = AV_NOPTS_VALUE;
  bool reported_uneven_rate_ = false;
  bool has_ended_ = false;
};

}  // namespace undistort
