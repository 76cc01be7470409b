#include "pipeline/encode/still_sink.h"

#include <charconv>

#include "pipeline/encode/encoder_setup.h"
#include "pipeline/encode/left_behind.h"
#include "pipeline/ffmpeg/compat.h"
#include "pipeline/ffmpeg/pixel_formats.h"
#include "pipeline/stills/exr_file.h"
#include "pipeline/stills/heif_file.h"
#include "pipeline/stills/heif_items.h"
#include "pipeline/stills/jpeg_layout.h"
#include "pipeline/stills/jpeg_writer.h"
#include "pipeline/stills/netpbm_levels.h"
#include "pipeline/stills/png_chunks.h"
#include "pipeline/stills/png_writer.h"
#include "pipeline/stills/still_codec.h"
#include "pipeline/stills/tiff_directory.h"
#include "pipeline/stills/tiff_writer.h"
#include "warp/error.h"

namespace undistort {
namespace {

constexpr int default_jpeg_quality = 95;
constexpr int default_heif_quality = 80;

// A profile for other channels than the frame's, as a CMYK source's is, would make the file invalid.
std::string_view fitting_icc_profile(const AVFrame& frame) {
  const std::string_view profile = frame_side_data(frame, AV_FRAME_DATA_ICC_PROFILE);
  const char* space = color_model(pixel_format_of(frame)) == ColorModel::gray ? "GRAY" : "RGB ";
  return profile.size() >= 20 && profile.substr(16, 4) == space ? profile : "";
}

int parse_still_quality(const std::string& key, const std::string& value, AVCodecID codec,
                        const std::filesystem::path& name) {
  int quality = 0;
  const char* end = value.data() + value.size();
  if (key != "quality" || std::from_chars(value.data(), end, quality).ptr != end || quality < 1 || quality > 100) {
    throw UsageError(name.string() + ": the only --codec-option for " +
                     (codec == AV_CODEC_ID_MJPEG ? "JPEG" : "HEIC and AVIF") + " stills is quality=1 to 100");
  }
  return quality;
}

}  // namespace

StillSink::StillSink(const SinkSetup& setup, AVCodecID codec, std::optional<NamePattern> pattern)
    : name_(setup.path),
      codec_(codec),
      settings_(setup.settings),
      source_(setup.source),
      source_size_(size_of(setup.first)),
      output_size_(setup.output_size),
      pixel_aspect_(setup.pixel_aspect),
      focal_ratio_(setup.focal_ratio) {
  const EncodeSettings& encode = settings_.encode;
  const std::vector<const AVCodec*> encoders =
      encode.codec.empty() ? encoders_for(codec) : named_encoders(encode.codec);
  if (encoders.empty() && !is_heif_codec(codec))
    throw UsageError(name_.string() + ": this FFmpeg cannot write this type of picture; try .png");
  if (!encode.codec.empty() && encoders.front()->id != codec)
    throw UsageError(name_.string() + ": this type of picture cannot hold --codec " + encode.codec);
  if (codec == AV_CODEC_ID_MJPEG || is_heif_codec(codec)) {
    for (const auto& [key, value] : encode.codec_options) quality_ = parse_still_quality(key, value, codec, name_);
  } else {
    encoder_ = encoders.front();
  }
  if (is_heif_codec(codec)) {
    const AVPixelFormat requested = requested_format(encode);
    is_lossless_heif_ = !quality_ && (requested != AV_PIX_FMT_NONE ? color_model(requested) == ColorModel::rgb
                                                                   : source_.lossless && is_heif_codec(source_.codec));
    heif_formats_ = heif_pixel_formats(codec, is_lossless_heif_, name_);
  }
  // Refusals come before any work.
  if (source_.lossless && (source_.codec == AV_CODEC_ID_MJPEG || source_.codec == AV_CODEC_ID_JPEGLS))
    refuse_lossy_jpeg();
  const PictureFormat format = StillSink::format_for(setup.first);
  if (encoder_ != nullptr) open_encoder_for(setup.first, format, output_size_);
  // One picture is coded before nvJPEG would have started.
  const bool has_many = pattern || setup.is_one_of_many;
  if (codec == AV_CODEC_ID_MJPEG && has_many && gpu_jpeg_encoder(setup.gpu, format.pixels) != nullptr) gpu_ = setup.gpu;

  if (pattern) {
    sequence_.emplace(name_, std::move(*pattern), setup.rules);
  } else {
    single_.emplace(name_, setup.rules);
  }
  report_all_but_pictures(setup);
}

PictureFormat StillSink::format_for(const AVFrame& source) const {
  AVPixelFormat wanted = format_to_keep(source, settings_.engine.sampling.interpolation);
  if (encoder_ == nullptr && heif_coded_format(source) != AV_PIX_FMT_NONE) wanted = heif_coded_format(source);
  const std::string subject = name_.string() + ": this type of picture";
  if (is_heif_codec(codec_)) {
    const AVPixelFormat pixels = choose_pixel_format(wanted, heif_formats_, settings_.encode, subject);
    const bool is_rgb = color_model(pixels) == ColorModel::rgb;
    PictureFormat format = picture_format(source, pixels, is_rgb ? ColorRules::still : ColorRules::jpeg);
    if (!is_rgb && source.color_primaries == AVCOL_PRI_BT2020) format.matrix = AVCOL_SPC_BT2020_NCL;
    return format;
  }
  if (encoder_ == nullptr) {
    PictureFormat format = picture_format(
        source, choose_pixel_format(wanted, jpeg_pixel_formats(), settings_.encode, subject), ColorRules::jpeg);
    format.on_device = gpu_jpeg_encoder(gpu_, format.pixels) != nullptr;
    return format;
  }
  std::vector<AVPixelFormat> choices = encoder_pixel_formats(*encoder_);
  if (codec_ == AV_CODEC_ID_TIFF) choices.insert(choices.end(), float_tiff_formats.begin(), float_tiff_formats.end());
  // YUV in these types is rarely understood, and lossless WebP is always RGB.
  const bool avoids_yuv = encoder_->id != AV_CODEC_ID_WEBP || source_.lossless || source_.codec != AV_CODEC_ID_WEBP;
  const auto is_yuv = [](AVPixelFormat format) { return color_model(format) == ColorModel::yuv; };
  if (avoids_yuv && source_.codec != AV_CODEC_ID_JPEG2000 && settings_.encode.pixel_format.empty())
    std::erase_if(choices, is_yuv);
  return picture_format(source, choose_pixel_format(wanted, choices, settings_.encode, subject), ColorRules::still);
}

std::string StillSink::encoder_name() const {
  if (encoder_ != nullptr) return encoder_->name;
  if (is_heif_codec(codec_)) return "libheif";
  return gpu_ != nullptr ? "nvjpeg" : "libjpeg-turbo";
}

// Lossless JPEG and JPEG-LS share ordinary JPEG's name, so nobody would notice the loss.
void StillSink::refuse_lossy_jpeg() const {
  if (codec_ != AV_CODEC_ID_MJPEG || quality_) return;
  throw UsageError(source_.name.string() +
                   ": is a lossless JPEG, and a JPEG output would be lossy; write .png or .tiff "
                   "(--still-type in a batch), or accept the loss with --codec-option quality=95");
}

CodecPtr StillSink::open_encoder_for(const AVFrame& frame, PictureFormat format, Size size) const {
  // For floats, FFmpeg's TIFF encoder only checks and holds the options.
  if (codec_ == AV_CODEC_ID_TIFF && has_flag(format.pixels, AV_PIX_FMT_FLAG_FLOAT)) format.pixels = AV_PIX_FMT_RGB24;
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
  if (encoder_ == nullptr)
    return encode_jpeg(frame, quality_.value_or(default_jpeg_quality), gpu_jpeg_encoder(gpu_, format.pixels), name_);
  if (encoder_->id == AV_CODEC_ID_EXR) {
    return encode_exr(frame, *open_encoder_for(frame, format, output_size_), source_file, settings_.encode, name_);
  }
  if (codec_ == AV_CODEC_ID_TIFF && has_flag(format.pixels, AV_PIX_FMT_FLAG_FLOAT)) {
    return encode_float_tiff(frame, *open_encoder_for(frame, format, output_size_), source_file, name_);
  }
  if (encoder_->id != AV_CODEC_ID_PNG || !settings_.encode.codec_options.empty()) {
    return encode_only_frame(*open_encoder_for(frame, format, output_size_), frame, name_);
  }
  const FramePtr row(allocated(av_frame_clone(&frame)));
  row->height = 1;
  return encode_png(frame, encode_only_frame(*open_encoder_for(*row, format, size_of(*row)), *row, name_));
}

std::string StillSink::encode_with_tags(const Picture& picture, const StillHeritage& heritage,
                                        TagLosses& losses) const {
  if (is_heif_codec(codec_)) {
    return encode_heif(
        *picture.frame,
        {.codec = codec_,
         .quality = is_lossless_heif_ ? std::nullopt : std::optional(quality_.value_or(default_heif_quality)),
         .exif_orientation = heritage.keep_orientation ? exif_orientation(heritage.orientation) : 1,
         .icc_profile = heritage.icc_profile,
         .tags = inherited_tag_blocks(heritage, name_, losses)},
        name_);
  }
  std::string content = encode(*picture.frame, picture.still_file);
  if (const std::optional<int> maxval = unusual_maxval(picture.still_file);
      maxval && source_.codec != AV_CODEC_ID_PGMYUV) {
    const bool is_stretched = levels_for(settings_.engine.sampling.interpolation) == Levels::stretched;
    content = with_maxval(std::move(content), *maxval, is_stretched);
  }
  content = with_metadata(std::move(content), heritage, name_, losses);
  if (codec_ == AV_CODEC_ID_TIFF && is_big_tiff(picture.still_file)) return as_big_tiff(content);
  return content;
}

void StillSink::write_file(const Picture& picture) const {
  AVFrame& frame = *picture.frame;
  const std::string_view source_file = picture.still_file;
  if (const std::optional<JpegLayout> jpeg = read_jpeg_layout(source_file); jpeg && jpeg->is_lossless)
    refuse_lossy_jpeg();
  const bool keeps_tags = !settings_.encode.drop.contains(Extra::tags);
  const std::string icc_profile(keeps_tags ? fitting_icc_profile(frame) : "");
  TagLosses losses;
  if (keeps_tags && icc_profile.empty()) {
    if (!frame_side_data(frame, AV_FRAME_DATA_ICC_PROFILE).empty()) losses.not_kept.insert("its colour profile");
    if (is_heif(source_file) && !is_heif_codec(codec_) && has_unusual_colours(frame))
      losses.not_kept.insert("the name of its HDR or wide colour space");
  }
  // From a pipe or under an unknown extension, a still is read as a video, and its decoder puts the tags here.
  if (keeps_tags && source_file.empty() && frame.metadata != nullptr &&
      is_named(avcodec_get_name(source_.codec), "mjpeg,png,webp"))
    losses.not_kept.insert("its tags, which are kept only from a file with a still's extension");
  av_frame_remove_side_data(&frame, AV_FRAME_DATA_ICC_PROFILE);
  frame.sample_aspect_ratio = pixel_aspect_;
  frame.pts = 0;

  // The files of a sequence may be turned differently. Other types inherit their own tag.
  const bool asks_file = !source_file.empty() && (!keeps_tags || is_heif_codec(codec_) || is_heif(source_file));
  const std::string content =
      encode_with_tags(picture,
                       {.source_file = keeps_tags ? source_file : "",
                        .icc_profile = icc_profile,
                        .orientation = asks_file ? still_orientation(source_file) : source_.orientation,
                        .keep_orientation = !settings_.encode.drop.contains(Extra::rotation),
                        .source_size = source_size_,
                        .output_size = output_size_,
                        .focal_ratio = focal_ratio_},
                       losses);
  if (keeps_tags) losses.not_kept.merge(lost_png_chunks(source_file, content));
  add_exr_losses(source_file, codec_, settings_.encode, losses);
  for (const auto& [verdict, contents] :
       {std::pair{"left out, since the correction makes it untrue", &losses.untrue}, {"left out", &losses.not_kept}}) {
    if (!contents->empty()) source_.omissions->add(contents_line(source_.name, verdict, *contents));
  }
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
