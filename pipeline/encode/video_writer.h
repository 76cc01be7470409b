#pragma once

#include <list>

#include "pipeline/encode/carried_streams.h"
#include "pipeline/encode/video_encoder.h"

namespace undistort {

// Codes frames and muxes them with the input's other streams and metadata, into bytes that its owner provides.
class VideoWriter {
 public:
  // Writes nothing yet. Throws UsageError if the container could not hold the input.
  VideoWriter(const SinkSetup& setup, Container container);

  const VideoEncoder& encoder() const { return main_.encoder; }
  const Container& container() const { return container_; }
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
  // A video stream that is coded anew.
  struct Track {
    Track(const SinkSetup& setup, const Container& container);

    const AVRational source_time_base;
    const AVRational frame_period;
    VideoEncoder encoder;
    AVStream* stream = nullptr;
    OtherTrack* feed = nullptr;  // Null for the main one, whose frames write() gets.
    std::int64_t first_source_time = AV_NOPTS_VALUE;
    std::int64_t last_frame_time = AV_NOPTS_VALUE;
  };

  const AVCodecParameters* add_other_track(const SinkSetup& setup, const AVStream& input);
  void attach(Track& track, AVStream& stream) const;
  void set_timing(const SinkSetup& setup);
  std::int64_t time_on_beat(Track& track, const AVFrame& frame);
  void retime(Track& track, AVFrame& frame);
  void encode(Track& track, FramePtr frame);
  void write_other_tracks(std::int64_t until);
  void mux(AVPacket& packet);

  const std::filesystem::path name_;
  const std::shared_ptr<Omissions> omissions_;
  const std::stop_token stop_;
  const Container container_;
  Track main_;
  std::list<Track> others_;
  MuxerPtr muxer_;
  Dictionary options_;
  CarriedStreams streams_;
  std::vector<std::int64_t> last_dts_;  // For each stream.
  bool reported_uneven_rate_ = false;
  bool has_ended_ = false;
};

}  // namespace undistort
