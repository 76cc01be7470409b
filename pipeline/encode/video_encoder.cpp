#include "pipeline/encode/video_encoder.h"

#include <algorithm>

#include "config/log.h"
#include "pipeline/encode/encoder_setup.h"
#include "pipeline/ffmpeg/compat.h"
#include "pipeline/ffmpeg/pixel_formats.h"
#include "pipeline/stills/jpeg_writer.h"
#include "warp/error.h"

namespace undistort {
namespace {

constexpr std::int64_t deepest_reordering = 64;  // Frames.
// Their streams cannot say that they are full range.
constexpr const char* limited_range_codecs =
    "mpeg1video,mpeg2video,mpeg4,msmpeg4v2,msmpeg4v3,wmv1,wmv2,flv1,h263,h263p,theora,vp8,prores,dnxhd,dvvideo,cfhd";

std::vector<const AVCodec*> default_encoders(const SourceInfo& source, const Container& container) {
  std::vector<AVCodecID> codecs;
  // QuickTime has few uncompressed formats, and would resample the chroma of others.
  const bool changes_raw_format =
      source.codec == AV_CODEC_ID_RAWVIDEO && container.is_mp4_family() && !source.is_from("mov");
  if (source.kind == SourceKind::video && !changes_raw_format) codecs.push_back(source.codec);
  if (source.lossless && container.is("mov")) codecs.insert(codecs.end(), {AV_CODEC_ID_H264, AV_CODEC_ID_PNG});
  if (source.lossless && !container.is("mp4")) codecs.push_back(AV_CODEC_ID_FFV1);
  codecs.insert(codecs.end(), {AV_CODEC_ID_H264, AV_CODEC_ID_HEVC, AV_CODEC_ID_VP9, AV_CODEC_ID_PRORES,
                               container.format().video_codec, AV_CODEC_ID_FFV1, AV_CODEC_ID_PNG});
  // A live output needs one that is quick and compact, whatever the camera sends. Any other would be a surprise.
  if (container.is_live())
    codecs = {container.holds_video(AV_CODEC_ID_H264) ? AV_CODEC_ID_H264 : container.format().video_codec};
  std::vector<const AVCodec*> encoders;
  for (const AVCodecID codec : codecs) {
    if (!container.holds_video(codec)) continue;
    for (const AVCodec* encoder : encoders_for(codec)) {
      if (container.holds_only_pictures() || has_default_settings(*encoder, source.lossless))
        encoders.push_back(encoder);
    }
  }
  return encoders;
}

// The formats that FFmpeg's encoder stores less exactly than its decoder gives them, though the file is the same kind.
AVPixelFormat format_as_written(AVPixelFormat decoded, AVCodecID codec) {
  if (codec == AV_CODEC_ID_PRORES && decoded == AV_PIX_FMT_YUV444P12) return AV_PIX_FMT_YUV444P10;
  if (codec == AV_CODEC_ID_PRORES && decoded == AV_PIX_FMT_YUVA444P12) return AV_PIX_FMT_YUVA444P10;
  return decoded;
}

ColorRules color_rules(AVCodecID codec, const Container& container) {
  if (codec == AV_CODEC_ID_MJPEG) return ColorRules::jpeg;
  if (codec == AV_CODEC_ID_PNG || codec == AV_CODEC_ID_APNG) return ColorRules::still;
  const bool in_bitstream = is_named(avcodec_get_name(codec), "h264,hevc,vp9,av1,prores,mpeg2video");
  return in_bitstream || container.is_mp4_family() || container.is("matroska") ? ColorRules::tagged
                                                                               : ColorRules::untagged;
}

void check_whole_chroma(Size size, AVPixelFormat pixels, const std::string& subject) {
  const AVPixFmtDescriptor& about = *av_pix_fmt_desc_get(pixels);
  if (size.width % (1 << about.log2_chroma_w) == 0 && size.height % (1 << about.log2_chroma_h) == 0) return;
  throw UsageError(
      fmt::format("{} cannot hold {} at the odd size {}; choose an even --size, or a --pix-fmt such as yuv444p",
                  subject, about.name, to_string(size)));
}

}  // namespace

VideoEncoder::VideoEncoder(const SinkSetup& setup, const Container& container)
    : name_(setup.name()), settings_(setup.settings) {
  const bool is_named_codec = !setup.settings.encode.codec.empty();
  const bool lossless = setup.source.lossless && !is_named_codec;
  const bool is_y4m = container.is("yuv4mpegpipe");
  const std::vector<const AVCodec*> encoders = is_y4m           ? encoders_for(container.format().video_codec)
                                               : is_named_codec ? named_encoders(setup.settings.encode.codec)
                                                                : default_encoders(setup.source, container);
  if (is_y4m && is_named_codec && setup.settings.encode.codec != "rawvideo") {
    throw UsageError(name_.string() + ": YUV4MPEG is uncompressed, and takes no --codec");
  }

  std::string first_refusal;
  for (const AVCodec* encoder : encoders) {
    try {
      open(*encoder, lossless, setup, container);
    } catch (const BadCodecOption&) {
      throw;
    } catch (const UsageError& refusal) {
      logger().debug("{}", refusal.what());
      if (first_refusal.empty()) first_refusal = refusal.what();
      continue;
    }
    if (!is_named_codec && !container.holds_only_pictures() && !container.is_live() &&
        encoder->id != setup.source.codec) {
      if (!lossless && !first_refusal.empty()) logger().warn("{}", first_refusal);
      logger().info(
          "{}: coding with {}{}", name_.string(), encoder->name,
          lossless ? ", losslessly like the input; --codec libx264 --pix-fmt yuv420p gives a smaller file" : "");
    }
    return;
  }
  if (first_refusal.empty())
    first_refusal = name_.string() + ": holds no installed codec that keeps the input's quality; name one with --codec";
  if (container.is_live())
    throw UsageError(first_refusal + (is_named_codec ? "" : ", or choose another --codec, such as ffv1"));
  const bool suggests_matroska =
      !is_named_codec && !container.is("matroska") && first_refusal.find("use .mkv") == std::string::npos;
  throw UsageError(first_refusal + (suggests_matroska ? ", or use .mkv" : ""));
}

void VideoEncoder::open(const AVCodec& encoder, bool lossless, const SinkSetup& setup, const Container& container) {
  const std::string subject = name_.string() + ": " + (container.is("yuv4mpegpipe") ? "YUV4MPEG" : encoder.name);
  const std::string misfit = subject + " does not go in this type of file; use " +
                             (container.is("matroska") ? ".mov" : ".mkv") + " or another --codec";
  if (!container.holds_video(encoder.id)) throw UsageError(misfit);

  const bool is_uncompressed = encoder.id == AV_CODEC_ID_RAWVIDEO || encoder.id == AV_CODEC_ID_WRAPPED_AVFRAME;
  const bool is_same_codec = encoder.id == setup.source.codec;
  const AVPixelFormat decoded = format_to_keep(setup.first, setup.settings.engine.sampling.interpolation);
  const AVPixelFormat wanted = encoder.id == AV_CODEC_ID_GIF ? AV_PIX_FMT_PAL8
                               : is_same_codec               ? format_as_written(decoded, encoder.id)
                                                             : decoded;
  const AVPixelFormat pixels =
      choose_pixel_format(wanted, is_uncompressed ? container.uncompressed_formats() : encoder_pixel_formats(encoder),
                          setup.settings.encode, subject);
  // libvpx codes alpha beside the picture, where only Matroska has a place for it.
  if (is_named(avcodec_get_name(encoder.id), "vp8,vp9") && has_flag(pixels, AV_PIX_FMT_FLAG_ALPHA) &&
      !container.is("matroska,webm")) {
    throw UsageError(subject + " cannot hold alpha in this type of file; use .mkv or .webm, or --pix-fmt yuv420p");
  }
  // Between RGB and YUV, samples are rounded.
  const bool changes_model = color_model(wanted) != ColorModel::gray && color_model(pixels) != color_model(wanted);
  if (lossless && changes_model && !container.holds_only_pictures() && setup.settings.encode.pixel_format.empty()) {
    throw UsageError(subject + " cannot hold " + av_get_pix_fmt_name(wanted) + " losslessly; --pix-fmt " +
                     av_get_pix_fmt_name(pixels) + " accepts the loss");
  }

  // A fallback must not pass for the input's kind of video, nor be RGB, which few players take.
  const bool is_asked_for = setup.settings.encode.codec == encoder.name || container.holds_only_pictures();
  if (changes_model && !is_asked_for && setup.settings.encode.pixel_format.empty() &&
      (is_same_codec || color_model(pixels) == ColorModel::rgb)) {
    throw UsageError(subject + " would turn " + av_get_pix_fmt_name(wanted) + " into " + av_get_pix_fmt_name(pixels) +
                     "; --pix-fmt " + av_get_pix_fmt_name(pixels) + " accepts that");
  }
  if (encoder.id == AV_CODEC_ID_H264 || encoder.id == AV_CODEC_ID_HEVC)
    check_whole_chroma(setup.output_size, pixels, subject);

  kept_format_ = decoded;
  format_ = picture_format(setup.first, pixels, color_rules(encoder.id, container));
  const bool is_limited = is_named(avcodec_get_name(encoder.id), limited_range_codecs) ||
                          (is_always_lossless(encoder.id) && container.is("avi") &&
                           pixels == without_implied_range(pixels));  // Neither tags it.
  if (!is_same_codec && color_model(pixels) == ColorModel::yuv && is_limited && format_.range == AVCOL_RANGE_JPEG) {
    format_.range = AVCOL_RANGE_MPEG;
  }
  choose_device_pool(encoder, setup);
  context_ = open_encoder({.encoder = encoder,
                           .source = setup.source,
                           .first = setup.first,
                           .settings = setup.settings.encode,
                           .format = format_,
                           .size = setup.output_size,
                           .pixel_aspect = setup.pixel_aspect,
                           .lossless = lossless,
                           .global_header = (container.format().flags & AVFMT_GLOBALHEADER) != 0,
                           .may_reorder = !container.is("avi") && !container.is_live(),
                           .low_delay = container.is_live()},
                          subject);
  check(avcodec_parameters_from_context(parameters_.get(), context_.get()), name_, "describe the video");
  // Apple's players take HEVC only under this tag.
  if (encoder.id == AV_CODEC_ID_HEVC && container.is_mp4_family()) parameters_->codec_tag = MKTAG('h', 'v', 'c', '1');
  if (!container.holds_only_pictures() && !container.holds(*parameters_, *parameters_)) {
    if (!container.objects_to_rate(*parameters_)) throw UsageError(misfit);
    throw UsageError(fmt::format("{}: this type of file cannot hold {:g} frames a second; use .mkv or .mov",
                                 name_.string(), av_q2d(setup.source.frame_rate)));
  }

  JpegCodec* codec = encoder.id == AV_CODEC_ID_MJPEG ? gpu_jpeg_encoder(setup.gpu, pixels) : nullptr;
  const std::optional<int> quality = equivalent_jpeg_quality(*context_, setup.settings.encode, setup.first);
  if (codec != nullptr && quality) {
    jpeg_.emplace(*codec, *quality, name_, container.is_live());
    format_.on_device = true;
  }
}

// NVENC reads the warp's output where it lies.
void VideoEncoder::choose_device_pool(const AVCodec& encoder, const SinkSetup& setup) {
  if (setup.gpu == nullptr || !is_nvenc(encoder.name) || native_layout(format_.pixels) == nullptr) return;
  if (!device_) device_.emplace(*setup.gpu);
  device_pool_ = device_->frame_pool(format_.pixels, setup.output_size);
  format_.device_pool = device_pool_.get();
  format_.on_device = device_pool_ != nullptr;
}

const PictureFormat& VideoEncoder::format_for(const AVFrame& source) const {
  const AVPixelFormat kept = format_to_keep(source, settings_.engine.sampling.interpolation);
  const std::string loss = kept == kept_format_ ? "" : format_loss(kept, format_.pixels);
  if (!loss.empty() && settings_.encode.pixel_format.empty()) {
    throw UsageError(
        fmt::format("{}: the input changes from {} to {}, whose {} would be lost; choose one with --pix-fmt",
                    name_.string(), av_get_pix_fmt_name(kept_format_), av_get_pix_fmt_name(kept), loss));
  }
  return format_;
}

void VideoEncoder::send(FramePtr frame) {
  if (frame) {
    times_.push_back({frame->pts, frame_duration(*frame)});
    frame->pts = first_number_ + std::ssize(times_) - 1;
    set_frame_duration(*frame, 1);
    frame->quality = context_->global_quality;
    frame->sample_aspect_ratio = context_->sample_aspect_ratio;
    restore_hardware_format(*frame);
  }
  if (jpeg_) return jpeg_->send(std::move(frame));
  check(avcodec_send_frame(context_.get(), frame.get()), name_, "encode");
}

// Decoding times before the first frame are spaced like it.
std::int64_t VideoEncoder::time_of(std::int64_t number) const {
  const std::int64_t index = std::clamp<std::int64_t>(number - first_number_, 0, std::ssize(times_) - 1);
  return times_[index].start + (number - first_number_ - index) * times_[index].duration;
}

PacketPtr VideoEncoder::receive_numbered() {
  if (jpeg_) return jpeg_->receive();
  PacketPtr packet = new_packet();
  const int result = avcodec_receive_packet(context_.get(), packet.get());
  if (result == AVERROR(EAGAIN) || result == AVERROR_EOF) return nullptr;
  check(result, name_, "encode");
  return packet;
}

PacketPtr VideoEncoder::receive() {
  PacketPtr packet = receive_numbered();
  if (!packet) return nullptr;
  const std::int64_t number = packet->pts;
  packet->pts = time_of(number);
  // x265 gives a random decoding time in a clip that is shorter than its reordering delay.
  const bool has_sound_dts = packet->dts >= number - deepest_reordering && packet->dts <= number;
  packet->dts = has_sound_dts ? time_of(packet->dts) : packet->pts;
  packet->duration = time_of(number + 1) - packet->pts;
  for (; first_number_ < number - deepest_reordering; ++first_number_) times_.pop_front();
  return packet;
}

}  // namespace undistort
