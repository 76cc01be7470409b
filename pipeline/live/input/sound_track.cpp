#include "pipeline/live/input/sound_track.h"

#include "pipeline/ffmpeg/timing.h"

namespace undistort {

SoundTrack::SoundTrack(const AVStream& stream, const std::filesystem::path& source)
    : stream_(stream), codec_(stream.codecpar->codec_id), decoder_(new_codec(avcodec_find_decoder(codec_))) {
  check(avcodec_parameters_to_context(decoder_.get(), stream.codecpar), source, "read");
  if (avcodec_open2(decoder_.get(), nullptr, nullptr) < 0) decoder_.reset();

  if (codec_ != AV_CODEC_ID_AAC || stream.codecpar->extradata_size > 0) return;
  // A transport stream describes AAC in each packet. Most other containers need that once, at their start.
  AVBSFContext* filter = nullptr;
  check(av_bsf_alloc(av_bsf_get_by_name("aac_adtstoasc"), &filter), source, "read");
  filter_.reset(filter);
  check(avcodec_parameters_copy(filter->par_in, stream.codecpar), source, "read");
  check(av_bsf_init(filter), source, "read");
}

SoundTrack::Verdict SoundTrack::prepare(AVPacket& packet) {
  // A transport stream may change its sound at any packet, which the outputs cannot follow.
  if (stream_.codecpar->codec_id != codec_) return Verdict::changed;

  // Only decoding shows damage: where bytes were lost, FFmpeg's parsers fill up the frame with whatever follows.
  const std::optional<std::int64_t> duration = decoded_duration(packet);
  // Sound of a kind that FFmpeg never decodes may still play elsewhere.
  if (!duration && has_decoded_) return Verdict::damaged;
  has_decoded_ = duration.has_value();

  // The packets that FFmpeg parsed before it knew their length have no times.
  if (packet.pts == AV_NOPTS_VALUE) packet.pts = packet.dts = next_time_;
  if (packet.pts != AV_NOPTS_VALUE) next_time_ = av_sat_add64(packet.pts, duration.value_or(packet.duration));
  return filter_ ? strip_aac_header(packet) : Verdict::usable;
}

std::optional<std::int64_t> SoundTrack::decoded_duration(const AVPacket& packet) {
  if (!decoder_ || avcodec_send_packet(decoder_.get(), &packet) < 0) return std::nullopt;
  std::int64_t duration = 0;
  int result = 0;
  while ((result = avcodec_receive_frame(decoder_.get(), frame_.get())) >= 0) {
    duration += rescale_time(frame_->nb_samples, {1, frame_->sample_rate}, microseconds);
  }
  return result == AVERROR(EAGAIN) ? std::optional(duration) : std::nullopt;
}

SoundTrack::Verdict SoundTrack::strip_aac_header(AVPacket& packet) {
  if (packet.size < 4 || packet.data[0] != 0xff) return Verdict::damaged;
  const int format = (packet.data[2] & 0xfd) << 2 | packet.data[3] >> 6;  // ADTS's profile, rate and channels.
  if (!aac_format_) aac_format_ = format;
  if (format != aac_format_) return Verdict::changed;
  const bool is_stripped =
      av_bsf_send_packet(filter_.get(), &packet) >= 0 && av_bsf_receive_packet(filter_.get(), &packet) >= 0;
  return is_stripped ? Verdict::usable : Verdict::damaged;
}

}  // namespace undistort
