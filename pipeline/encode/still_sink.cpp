#include "pipeline/encode/still_sink.h"

#include <charconv>

#include "pipeline/encode/encoder_setup.h"
#include "pipeline/encode/left_behind.h"
#include "pipeline/ffmpeg/compat.h"
#include "pipeline/ffmpeg/pixel_formats.h"
#include "pipeline/stills/exr_file.h"
#include "pipeline/stills/jpeg_writer.h"
#include "pipeline/stills/netpbm_levels.h"
#include "pipeline/stills/png_writer.h"
#include "pipeline/stills/still_codec.h"
#include "pipeline/stills/still_metadata.h"
#include "warp/error.h"

namespace undistort {
namespace {

// A profile for other channels than the frame's, as a CMYK source's is, would make the file invalid.
std::string_view fitting_icc_profile(const AVFrame& frame) {
  const std::string_view profile = frame_side_data(frame, AV_FRAME_DATA_ICC_PROFILE);
  const char* space = color_model(pixel_format_of(frame)) == ColorModel::gray ? "GRAY" : "RGB ";
  return profile.size() >= 20 && profile.substr(16, 4) == space ? profile : "";
}

int parse_jpeg_quality(const std::string& key, const std::string& value, const std::filesystem::path& name) {
  int quality = 0;
  const char* end = value.data() + value.size();
  if (key != "quality" || std::from_chars(value.data(), end, quality).ptr != end || quality < 1 || quality > 100) {
    throw UsageError(name.string() + ": the only --codec-option for JPEG stills is quality=1 to 100");
  }
  return quality;
}

}  // namespace

StillSink::StillSink(const SinkSetup& setup, AVCodecID codec, std::optional<NamePattern> pattern)
    : name_(setup.path),
      settings_(setup.settings),
      source_(setup.source),
      source_size_(size_of(setup.first)),
      output_size_(setup.output_size),
      pixel_aspect_(setup.pixel_aspect),
      focal_ratio_(setup.focal_ratio) {
  const EncodeSettings& encode = settings_.encode;
  const std::vector<const AVCodec*> encoders =
      encode.codec.empty() ? encoders_for(codec) : named_encoders(encode.codec);
  if (encoders.empty()) throw UsageError(name_.string() + ": this FFmpeg cannot write this type of picture; try .png");
  if (encoders.front()->id != codec)
    throw UsageError(name_.string() + ": this type of picture cannot hold --codec " + encode.codec);
  if (codec == AV_CODEC_ID_MJPEG) {
    for (const auto& [key, value] : encode.codec_options) jpeg_quality_ = parse_jpeg_quality(key, value, name_);
  } else {
    encoder_ = encoders.front();
  }
  // Refusals come before any work.
  const PictureFormat format = StillSink::format_for(setup.first);
  if (encoder_ != nullptr) open_encoder_for(setup.first, format, output_size_);
  // One picture is coded before nvJPEG would have started.
  const bool has_many = pattern || setup.is_one_of_many;
  if (encoder_ == nullptr && has_many && gpu_jpeg_encoder(setup.gpu, format.pixels) != nullptr) gpu_ = setup.gpu;

  if (pattern) {
    sequence_.emplace(name_, std::move(*pattern), setup.rules);
  } else {
    single_.emplace(name_, setup.rules);
  }
  report_all_but_pictures(setup);
}

PictureFormat StillSink::format_for(const AVFrame& source) const {
  const AVPixelFormat wanted = format_to_keep(source, settings_.engine.sampling.interpolation);
  const std::string subject = name_.string() + ": this type of picture";
  if (encoder_ == nullptr) {
    PictureFormat format = picture_format(
        source, choose_pixel_format(wanted, jpeg_pixel_formats(), settings_.encode, subject), ColorRules::jpeg);
    format.on_device = gpu_jpeg_encoder(gpu_, format.pixels) != nullptr;
    return format;
  }
  std::vector<AVPixelFormat> choices = encoder_pixel_formats(*encoder_);
  // YUV in these types is rarely understood, and lossless WebP is always RGB.
  const bool avoids_yuv = encoder_->id != AV_CODEC_ID_WEBP || source_.lossless || source_.codec != AV_CODEC_ID_WEBP;
  const auto is_yuv = [](AVPixelFormat format) { return color_model(format) == ColorModel::yuv; };
  if (avoids_yuv && source_.codec != AV_CODEC_ID_JPEG2000 && settings_.encode.pixel_format.empty())
    std::erase_if(choices, is_yuv);
  return picture_format(source, choose_pixel_format(wanted, choices, settings_.encode, subject), ColorRules::still);
}

std::string StillSink::encoder_name() const {
  if (encoder_ != nullptr) return encoder_->name;
  return gpu_ != nullptr ? "nvjpeg" : "libjpeg-turbo";
}

CodecPtr StillSink::open_encoder_for(const AVFrame& frame, const PictureFormat& format, Size size) const {
  // Without the container, which the capture stage is still changing.
  const SourceInfo source;
  return open_encoder({.encoder = *encoder_,
                       .source = source,
                       .first = frame,
                       .settings = settings_.encode,
                       .format = format,
                       .size = size,
                       .pixel_aspect = pixel_aspect_,
                       .lossless = source_.lossless,
                       .threads = 1},
                      name_.string() + ": " + encoder_->name);
}

void StillSink::write(Picture picture) {
  if (!picture.frame) return;
  if (single_ && ++frames_ > 1) {
    throw UsageError(name_.string() +
                     ": holds one picture, but the input has more; name a sequence, such as frame-%04d" +
                     name_.extension().string());
  }
  if (single_) return write_file(picture);
  if (writing_.full()) writing_.take();
  writing_.start([this, taken = std::move(picture)] { write_file(taken); });
}

std::string StillSink::encode(AVFrame& frame, std::string_view source_file) const {
  const PictureFormat format{pixel_format_of(frame), frame.color_range, frame.colorspace, frame.chroma_location};
  if (encoder_ == nullptr) return encode_jpeg(frame, jpeg_quality_, gpu_jpeg_encoder(gpu_, format.pixels), name_);
  if (encoder_->id == AV_CODEC_ID_EXR) {
    return encode_exr(frame, *open_encoder_for(frame, format, output_size_), source_file, settings_.encode, name_);
  }
  if (encoder_->id != AV_CODEC_ID_PNG || !settings_.encode.codec_options.empty()) {
    return encode_only_frame(*open_encoder_for(frame, format, output_size_), frame, name_);
  }
  const FramePtr row(allocated(av_frame_clone(&frame)));
  row->height = 1;
  return encode_png(frame, encode_only_frame(*open_encoder_for(*row, format, size_of(*row)), *row, name_));
}

void StillSink::write_file(const Picture& picture) const {
  AVFrame& frame = *picture.frame;
  const bool keeps_tags = !settings_.encode.drop.contains(Extra::tags);
  const std::string icc_profile(keeps_tags ? fitting_icc_profile(frame) : "");
  av_frame_remove_side_data(&frame, AV_FRAME_DATA_ICC_PROFILE);
  frame.sample_aspect_ratio = pixel_aspect_;
  frame.pts = 0;

  std::string content = encode(frame, picture.still_file);
  if (const std::optional<int> maxval = unusual_maxval(picture.still_file);
      maxval && source_.codec != AV_CODEC_ID_PGMYUV) {
    const bool is_stretched = levels_for(settings_.engine.sampling.interpolation) == Levels::stretched;
    content = with_maxval(std::move(content), *maxval, is_stretched);
  }
  content = with_metadata(std::move(content),
                          {.source_file = keeps_tags ? std::string_view(picture.still_file) : "",
                           .icc_profile = icc_profile,
                           .orientation = source_.orientation,
                           .keep_orientation = !settings_.encode.drop.contains(Extra::rotation),
                           .source_size = source_size_,
                           .output_size = output_size_,
                           .focal_ratio = focal_ratio_},
                          name_);
  if (single_) {
    single_->write(content);
  } else {
    sequence_->write(picture.number, content);
  }
}

void StillSink::finish() {
  while (!writing_.empty()) writing_.take();
}

void StillSink::commit() { single_ ? single_->commit() : sequence_->commit(); }

std::filesystem::path StillSink::keep_partial() {
  return single_ ? single_->keep_partial() : sequence_->keep_partial();
}

}  // namespace undistort
