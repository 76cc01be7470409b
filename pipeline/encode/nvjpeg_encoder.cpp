#include "pipeline/encode/nvjpeg_encoder.h"

#include <algorithm>

#include "pipeline/stills/jpeg_writer.h"

namespace undistort {

std::optional<int> equivalent_jpeg_quality(const AVCodecContext& encoder, const EncodeSettings& settings,
                                           const AVFrame& first) {
  const int quantiser = encoder.global_quality / FF_QP2LAMBDA;
  const bool has_other_options = settings.codec_options.size() > settings.codec_options.count("q");
  const bool has_profile = !frame_side_data(first, AV_FRAME_DATA_ICC_PROFILE).empty();
  // From quality 50 up, JPEG's steps fall in a straight line, as FFmpeg's do.
  if (has_other_options || has_profile || quantiser < 1 || quantiser > 12) return std::nullopt;
  return 100 - 4 * quantiser;
}

void NvjpegEncoder::send(FramePtr frame) {
  has_ended_ = frame == nullptr;
  if (has_ended_) return;
  coding_.start([this, taken = std::move(frame)] {
    const std::string file = encode_jpeg(*taken, quality_, &codec_, name_);
    PacketPtr packet = new_packet();
    check(av_new_packet(packet.get(), static_cast<int>(file.size())), name_, "encode");
    std::ranges::copy(file, packet->data);
    packet->pts = taken->pts;
    packet->flags = AV_PKT_FLAG_KEY;
    return packet;
  });
}

PacketPtr NvjpegEncoder::receive() {
  return coding_.full() || (has_ended_ && !coding_.empty()) ? coding_.take() : nullptr;
}

}  // namespace undistort
