#include "pipeline/encode/stream_converter.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <cstring>

#include "pipeline/encode/recoder.h"
#include "pipeline/encode/subtitle_cues.h"
#include "pipeline/ffmpeg/timing.h"

namespace undistort {
namespace {

class SubtitleRecoder : public Recoder {
 public:
  SubtitleRecoder(const AVStream& stream, AVCodecID target, const std::filesystem::path& file)
      : Recoder(stream, target, file) {
    encoder_->time_base = microseconds;
    encoder_->subtitle_header_size = decoder_->subtitle_header_size;
    encoder_->subtitle_header = static_cast<std::uint8_t*>(allocated(av_mallocz(decoder_->subtitle_header_size + 1)));
    std::copy_n(decoder_->subtitle_header, decoder_->subtitle_header_size, encoder_->subtitle_header);
    start_encoder();
  }

  std::vector<PacketPtr> convert(const AVPacket* packet) override {
    if (packet == nullptr) return encode(merger_.finish());
    std::optional<Cue> cue = decode(*packet);
    if (!cue) return {};
    if (encoder_->codec_id != AV_CODEC_ID_MOV_TEXT) return encode({std::move(*cue)});
    std::vector<Cue> pieces = merger_.add(std::move(*cue));
    constexpr std::size_t most_cues_at_once = 32;
    if (merger_.shown_count() > most_cues_at_once) refuse(fmt::format("over {} subtitles", most_cues_at_once));
    return encode(std::move(pieces));
  }

 private:
  [[noreturn]] void refuse(const std::string& excess) const {
    throw UsageError(fmt::format("{}: shows {} at once, which is too much for MP4; use .mkv, or --drop subtitles",
                                 file_.string(), excess));
  }

  std::optional<Cue> decode(const AVPacket& packet) {
    AVSubtitle subtitle{};
    const std::unique_ptr<AVSubtitle, decltype(&avsubtitle_free)> owner(&subtitle, avsubtitle_free);
    int decoded = 0;
    require(avcodec_decode_subtitle2(decoder_.get(), &subtitle, &decoded, const_cast<AVPacket*>(&packet)));
    if (decoded == 0 || subtitle.num_rects == 0) return std::nullopt;
    const std::int64_t start = packet_time(packet);
    return Cue{start, av_sat_add64(start, packet.duration), subtitle.rects[0]->ass};
  }

  std::vector<PacketPtr> encode(std::vector<Cue> cues) {
    std::vector<PacketPtr> packets;
    for (Cue& cue : cues) {
      // MP4 has 16 bits for a text's length.
      if (encoder_->codec_id == AV_CODEC_ID_MOV_TEXT && cue.event.size() > UINT16_MAX)
        refuse("over 64 KB of subtitles");
      AVSubtitleRect text{};
      text.type = SUBTITLE_ASS;
      text.ass = cue.event.data();
      AVSubtitleRect* texts = &text;
      const AVSubtitle subtitle{.num_rects = 1, .rects = &texts};
      AVPacket& converted = *packets.emplace_back(new_packet());
      require(av_new_packet(&converted, 16 * cue.event.size() + 4096));  // Room for the longest markup.
      av_shrink_packet(&converted,
                       require(avcodec_encode_subtitle(encoder_.get(), converted.data, converted.size, &subtitle)));
      converted.pts = converted.dts = cue.start;
      converted.duration = cue.end - cue.start;
    }
    return packets;
  }

  CueMerger merger_;
};

// Blu-ray's and DVD's PCM as plain PCM.
class DiscPcmRecoder : public Recoder {
 public:
  DiscPcmRecoder(const AVStream& stream, const std::filesystem::path& file)
      : Recoder(stream, stream.codecpar->format == AV_SAMPLE_FMT_S16 ? AV_CODEC_ID_PCM_S16LE : AV_CODEC_ID_PCM_S24LE,
                file) {
    encoder_->sample_fmt = static_cast<AVSampleFormat>(stream.codecpar->format);
    encoder_->sample_rate = stream.codecpar->sample_rate;
    encoder_->time_base = time_base_;
    require(av_channel_layout_copy(&encoder_->ch_layout, &stream.codecpar->ch_layout));
    start_encoder();
  }

  std::vector<PacketPtr> convert(const AVPacket* packet) override {
    std::vector<PacketPtr> packets;
    if (packet == nullptr) return packets;
    require(avcodec_send_packet(decoder_.get(), packet));
    for (const FramePtr frame = new_frame(); avcodec_receive_frame(decoder_.get(), frame.get()) >= 0;) {
      require_same_sound(*frame);
      require(avcodec_send_frame(encoder_.get(), frame.get()));
      require(avcodec_receive_packet(encoder_.get(), packets.emplace_back(new_packet()).get()));
    }
    return packets;
  }
};

class PcmRecoder : public Recoder {
 public:
  PcmRecoder(const AVStream& stream, const std::filesystem::path& file) : Recoder(stream, AV_CODEC_ID_ALAC, file) {
    encoder_->sample_fmt = av_get_planar_sample_fmt(decoder_->sample_fmt);
    encoder_->sample_rate = decoder_->sample_rate;
    encoder_->time_base = {1, decoder_->sample_rate};
    av_channel_layout_default(&encoder_->ch_layout, decoder_->ch_layout.nb_channels);
    start_encoder();
  }

  std::vector<PacketPtr> convert(const AVPacket* packet) override {
    if (packet != nullptr) {
      if (next_sample_ == AV_NOPTS_VALUE)
        next_sample_ = rescale_time(std::max<std::int64_t>(packet->pts, INT32_MIN), time_base_, encoder_->time_base);
      const FramePtr frame = new_frame();
      require(avcodec_send_packet(decoder_.get(), packet));
      while (avcodec_receive_frame(decoder_.get(), frame.get()) >= 0) {
        require_same_sound(*frame);
        pending_.append(bytes_of(frame->data[0], frame->nb_samples * frame_bytes()));
      }
    }
    std::vector<PacketPtr> packets;
    while (pending_.size() >= (packet != nullptr ? encoder_->frame_size : 1) * frame_bytes()) {
      require(avcodec_send_frame(encoder_.get(), take_block().get()));
      PacketPtr& converted = packets.emplace_back(new_packet());
      require(avcodec_receive_packet(encoder_.get(), converted.get()));
      av_packet_rescale_ts(converted.get(), encoder_->time_base, time_base_);
    }
    return packets;
  }

 private:
  std::size_t sample_bytes() const { return av_get_bytes_per_sample(encoder_->sample_fmt); }
  std::size_t frame_bytes() const { return sample_bytes() * encoder_->ch_layout.nb_channels; }

  FramePtr take_block() {
    FramePtr block = new_frame();
    block->format = encoder_->sample_fmt;
    block->ch_layout = encoder_->ch_layout;
    block->nb_samples = std::min<int>(encoder_->frame_size, pending_.size() / frame_bytes());
    block->pts = std::exchange(next_sample_, next_sample_ + block->nb_samples);
    require(av_frame_get_buffer(block.get(), 0));
    const char* next = pending_.data();
    for (int i = 0; i < block->nb_samples; ++i) {
      for (int channel = 0; channel < block->ch_layout.nb_channels; ++channel, next += sample_bytes()) {
        std::memcpy(block->data[channel] + i * sample_bytes(), next, sample_bytes());
      }
    }
    pending_.erase(0, next - pending_.data());
    return block;
  }

  std::string pending_;  // Interleaved samples that do not yet fill a block.
  std::int64_t next_sample_ = AV_NOPTS_VALUE;
};

}  // namespace

std::vector<std::unique_ptr<StreamConverter>> lossless_converters(const AVStream& stream,
                                                                  const std::filesystem::path& file) {
  std::vector<std::unique_ptr<StreamConverter>> converters;
  const char* codec = avcodec_get_name(stream.codecpar->codec_id);
  const bool is_disc_pcm = is_named(codec, "pcm_bluray,pcm_dvd") && stream.codecpar->format != AV_SAMPLE_FMT_NONE;
  if (is_disc_pcm) converters.push_back(std::make_unique<DiscPcmRecoder>(stream, file));
  // ALAC stops at 24 bits, and gives more channels than two meanings of its own.
  if ((is_disc_pcm || is_named(codec, "pcm_s16le,pcm_s16be,pcm_s24le,pcm_s24be,pcm_alaw,pcm_mulaw")) &&
      stream.codecpar->ch_layout.nb_channels <= 2) {
    converters.push_back(std::make_unique<PcmRecoder>(stream, file));
  }
  if (is_named(codec, "subrip,text,webvtt,mov_text")) {
    for (const AVCodecID target : {AV_CODEC_ID_MOV_TEXT, AV_CODEC_ID_ASS, AV_CODEC_ID_WEBVTT}) {
      converters.push_back(std::make_unique<SubtitleRecoder>(stream, target, file));
    }
  }
  return converters;
}

}  // namespace undistort
