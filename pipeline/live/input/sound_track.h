#pragma once

extern "C" {
#include <libavcodec/bsf.h>
}

#include <optional>

#include "pipeline/ffmpeg/handles.h"

namespace undistort {

// Makes the packets of one of a live source's sound tracks fit to be copied into any container.
class SoundTrack {
 public:
  enum class Verdict : std::uint8_t { usable, damaged, changed };

  // The stream must outlive this.
  SoundTrack(const AVStream& stream, const std::filesystem::path& source);

  // Whether its first packet brings the codec's extradata, as side data.
  bool is_described_late() const { return filter_ != nullptr; }

  // The packet's times are in microseconds.
  Verdict prepare(AVPacket& packet);

 private:
  std::optional<std::int64_t> decoded_duration(const AVPacket& packet);
  Verdict strip_aac_header(AVPacket& packet);

  const AVStream& stream_;
  const AVCodecID codec_;
  CodecPtr decoder_;  // Null if FFmpeg has none for this sound.
  FramePtr frame_ = new_frame();
  bool has_decoded_ = false;
  std::int64_t next_time_ = AV_NOPTS_VALUE;
  std::unique_ptr<AVBSFContext, Release<av_bsf_free>> filter_;
  std::optional<int> aac_format_;  // From its first packet.
};

}  // namespace undistort
