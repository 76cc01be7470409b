#pragma once

#include "pipeline/encode/stream_converter.h"
#include "warp/error.h"

namespace undistort {

// A converter that joins one of FFmpeg's decoders to one of its encoders.
class Recoder : public StreamConverter {
 protected:
  Recoder(const AVStream& stream, AVCodecID target, std::filesystem::path file)
      : file_(std::move(file)),
        time_base_(stream.time_base),
        decoder_(new_codec(avcodec_find_decoder(stream.codecpar->codec_id))),
        encoder_(new_codec(avcodec_find_encoder(target))) {
    require(avcodec_parameters_to_context(decoder_.get(), stream.codecpar));
    decoder_->pkt_timebase = time_base_;
    require(avcodec_open2(decoder_.get(), nullptr, nullptr));
  }

  int require(int result) const {
    return check(result, file_, std::string("convert its ") + avcodec_get_name(decoder_->codec_id));
  }

  // Disc PCM states its format anew in each packet.
  void require_same_sound(const AVFrame& frame) const {
    if (frame.format == av_get_packed_sample_fmt(encoder_->sample_fmt) && frame.sample_rate == encoder_->sample_rate &&
        frame.ch_layout.nb_channels == encoder_->ch_layout.nb_channels) {
      return;
    }
    throw UsageError(
        file_.string() +
        ": its sound changes format midway, and so cannot be converted; keep the type of file, or --drop audio");
  }

  void start_encoder() {
    require(avcodec_open2(encoder_.get(), nullptr, nullptr));
    require(avcodec_parameters_from_context(parameters_.get(), encoder_.get()));
  }

  const std::filesystem::path file_;
  const AVRational time_base_;
  const CodecPtr decoder_;
  const CodecPtr encoder_;
};

}  // namespace undistort
