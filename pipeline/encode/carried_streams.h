#pragma once

#include <map>

#include "pipeline/encode/container.h"
#include "pipeline/encode/sink.h"
#include "pipeline/encode/stream_converter.h"

namespace undistort {

// The kind that --drop knows a stream as, if it is not the main video.
Extra extra_kind(const AVStream& stream);

// The input's other streams, on their way into an output.
class CarriedStreams {
 public:
  // Adds the output's streams in the input's order, the video among them. Throws UsageError if one cannot be held.
  // `recode` may take over another video track: it gives the new parameters, or null to have the track copied.
  using Recode = std::function<const AVCodecParameters*(const AVStream&)>;
  CarriedStreams(const SinkSetup& setup, const Container& container, const AVCodecParameters& video,
                 AVFormatContext& muxer, const Recode& recode);

  AVStream& video() const { return *video_; }
  AVStream& recoded(int input_index) const { return *recoded_.at(input_index); }
  bool has_cover() const { return !covers_.empty(); }

  // These give packets that are addressed to the output and timed for it. Call them once its header is written.
  std::vector<PacketPtr> take_covers() { return std::move(covers_); }
  std::vector<PacketPtr> carry(PacketPtr packet);
  std::vector<PacketPtr> finish();

 private:
  struct Route {
    AVStream* output = nullptr;
    AVRational time_base{};
    std::int64_t delay = 0;
    std::unique_ptr<StreamConverter> converter;
    std::int64_t sample_clock = AV_NOPTS_VALUE;
  };

  void add(const AVStream& input, const SinkSetup& setup, const AVCodecParameters& video);
  bool add_cover(const AVStream& input);
  AVStream& add_like(const AVStream& input, const AVCodecParameters& parameters);
  static std::vector<PacketPtr> address(Route& route, std::vector<PacketPtr> packets);

  const Container& container_;
  AVFormatContext& muxer_;
  AVStream* video_ = nullptr;
  std::map<int, Route> routes_;  // By the input's stream index.
  std::map<int, AVStream*> recoded_;
  std::vector<PacketPtr> covers_;
};

}  // namespace undistort
