extern "C" {
#include <libswresample/swresample.h>
}

#include <optional>

#include "pipeline/encode/recoder.h"
#include "pipeline/ffmpeg/timing.h"

namespace undistort {
namespace {

class LiveSoundRecoder : public Recoder {
 public:
  LiveSoundRecoder(const AVStream& stream, AVCodecID target, const std::filesystem::path& file)
      : Recoder(stream, target, file) {
    constexpr int bits_for_each_channel = 96000;
    encoder_->sample_fmt = target == AV_CODEC_ID_AAC ? AV_SAMPLE_FMT_FLTP : AV_SAMPLE_FMT_FLT;
    encoder_->sample_rate = 48000;  // The one rate that both codecs and all players take.
    encoder_->time_base = {1, encoder_->sample_rate};
    av_channel_layout_default(&encoder_->ch_layout, decoder_->ch_layout.nb_channels);
    encoder_->bit_rate = bits_for_each_channel * encoder_->ch_layout.nb_channels;
    encoder_->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
    start_encoder();
  }

  std::vector<PacketPtr> convert(const AVPacket* packet) override {
    std::vector<PacketPtr> packets;
    if (packet == nullptr) {
      encode(nullptr, packets);
    } else if (avcodec_send_packet(decoder_.get(), packet) >= 0) {  // Damaged sound leaves a gap.
      follow_time(packet->pts);
      for (const FramePtr frame = new_frame(); avcodec_receive_frame(decoder_.get(), frame.get()) >= 0;) add(*frame);
      while (waiting_samples() >= encoder_->frame_size + filter_samples) encode(take_block().get(), packets);
    }
    return packets;
  }

 private:
  static constexpr int filter_samples = 256;  // More than the resampler holds back.

  std::int64_t waiting_samples() const {
    return swr_is_initialized(resampler_.get()) != 0 ? swr_get_delay(resampler_.get(), encoder_->sample_rate) : 0;
  }

  // Counting samples is smoother than the packets' times, until there is a gap.
  void follow_time(std::int64_t time) {
    const std::int64_t start = rescale_time(time, time_base_, encoder_->time_base) - waiting_samples();
    if (!next_sample_ || std::abs(start - *next_sample_) > encoder_->sample_rate / 25) next_sample_ = start;
  }

  FramePtr empty_block() const {
    FramePtr block = new_frame();
    block->format = encoder_->sample_fmt;
    block->sample_rate = encoder_->sample_rate;
    block->ch_layout = encoder_->ch_layout;
    return block;
  }

  void add(AVFrame& frame) {
    if (frame.ch_layout.order == AV_CHANNEL_ORDER_UNSPEC) {
      av_channel_layout_default(&frame.ch_layout, frame.ch_layout.nb_channels);
    }
    if (swr_is_initialized(resampler_.get()) != 0 && swr_convert_frame(resampler_.get(), nullptr, &frame) >= 0) return;
    // This is the first sound, or it has changed its format.
    require(swr_config_frame(resampler_.get(), empty_block().get(), &frame));
    require(swr_init(resampler_.get()));
    require(swr_convert_frame(resampler_.get(), nullptr, &frame));
  }

  FramePtr take_block() {
    FramePtr block = empty_block();
    block->nb_samples = encoder_->frame_size;
    block->pts = std::exchange(*next_sample_, *next_sample_ + block->nb_samples);
    require(av_frame_get_buffer(block.get(), 0));
    // Null for the input would mark its end.
    require(swr_convert(resampler_.get(), block->extended_data, block->nb_samples,
                        const_cast<const std::uint8_t**>(block->extended_data), 0));
    return block;
  }

  void encode(const AVFrame* block, std::vector<PacketPtr>& packets) {
    require(avcodec_send_frame(encoder_.get(), block));
    for (PacketPtr packet = new_packet(); avcodec_receive_packet(encoder_.get(), packet.get()) >= 0;
         packet = new_packet()) {
      av_packet_rescale_ts(packet.get(), encoder_->time_base, time_base_);
      packets.push_back(std::move(packet));
    }
  }

  std::unique_ptr<SwrContext, Release<swr_free>> resampler_{allocated(swr_alloc())};
  std::optional<std::int64_t> next_sample_;
};

}  // namespace

std::vector<std::unique_ptr<StreamConverter>> live_converters(const AVStream& stream,
                                                              const std::filesystem::path& file) {
  std::vector<std::unique_ptr<StreamConverter>> converters;
  if (avcodec_find_decoder(stream.codecpar->codec_id) == nullptr) return converters;
  converters.push_back(std::make_unique<LiveSoundRecoder>(stream, AV_CODEC_ID_AAC, file));
  if (avcodec_find_encoder_by_name("libopus") != nullptr) {
    converters.push_back(std::make_unique<LiveSoundRecoder>(stream, AV_CODEC_ID_OPUS, file));
  }
  return converters;
}

}  // namespace undistort
