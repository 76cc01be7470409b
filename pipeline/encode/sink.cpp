#include "pipeline/encode/sink.h"

#include <spdlog/fmt/fmt.h>

#include "pipeline/encode/encoder_setup.h"
#include "pipeline/encode/left_behind.h"
#include "pipeline/encode/still_sink.h"
#include "pipeline/encode/video_sink.h"
#include "pipeline/ffmpeg/byte_stream.h"
#include "pipeline/ffmpeg/pixel_formats.h"
#include "pipeline/stills/still_codec.h"
#include "warp/error.h"

namespace undistort {
namespace {

class NullSink : public Sink {
 public:
  explicit NullSink(const SinkSetup& setup)
      : requested_(requested_format(setup.settings.encode)),
        interpolation_(setup.settings.engine.sampling.interpolation) {}

  PictureFormat format_for(const AVFrame& source) const override {
    const AVPixelFormat pixels = requested_ != AV_PIX_FMT_NONE ? requested_ : format_to_keep(source, interpolation_);
    PictureFormat format = picture_format(source, pixels, ColorRules::tagged);
    format.on_device = is_on_device(source) && native_layout(pixels) != nullptr;
    return format;
  }
  std::string encoder_name() const override { return "none"; }
  void write(Picture /*picture*/) override {}
  void finish() override {}
  void commit() override {}
  std::filesystem::path keep_partial() override { return {}; }

 private:
  AVPixelFormat requested_;
  Interpolation interpolation_;
};

}  // namespace

std::filesystem::path SinkSetup::name() const { return is_standard_stream(path) ? "standard output" : path; }

bool is_file_output(const std::filesystem::path& path) {
  std::error_code ignored;
  return !is_standard_stream(path) && !is_null_output(path) && !std::filesystem::is_other(path, ignored);
}

void OutputClaims::claim(const std::filesystem::path& path) {
  std::error_code unreachable;
  const bool is_pipe = is_standard_stream(path) || std::filesystem::is_fifo(path, unreachable);
  if (!is_pipe && (path.empty() || !is_file_output(path))) return;
  const std::filesystem::path place = std::filesystem::weakly_canonical(std::filesystem::absolute(path), unreachable);
  if (!unreachable && !claimed_.insert(place).second) throw UsageError(path.string() + ": is named as two outputs");
}

bool is_fast_sink(const std::filesystem::path& path, const EncodeSettings& settings) {
  return is_null_output(path) || is_nvenc(settings.codec) || settings.codec == "mjpeg" ||
         still_codec_for_name(path) == AV_CODEC_ID_MJPEG;
}

std::unique_ptr<Sink> open_sink(const SinkSetup& setup) {
  if (is_null_output(setup.path)) return std::make_unique<NullSink>(setup);
  const AVCodecID still_codec = still_codec_for_name(setup.path);
  std::optional<NamePattern> pattern =
      setup.source.kind == SourceKind::still || setup.is_one_of_many ? std::nullopt : NamePattern::parse(setup.path);
  const bool is_animated_avif = still_codec == AV_CODEC_ID_AV1 && setup.source.kind != SourceKind::still;
  const bool is_apng = still_codec == AV_CODEC_ID_PNG && setup.source.codec == AV_CODEC_ID_APNG;
  const bool is_animation = (is_animated_avif || is_apng) && !pattern;
  if (still_codec == AV_CODEC_ID_NONE || is_animation) return std::make_unique<VideoSink>(setup);
  auto stills = std::make_unique<StillSink>(setup, still_codec, std::move(pattern));
  name_left_behind(setup, "");
  note_assumed_matrix(setup, stills->format_for(setup.first));
  return stills;
}

void note_assumed_matrix(const SinkSetup& setup, const PictureFormat& format) {
  // A JPEG file is BT.601 to its readers, whatever the video was.
  if (format.matrix == AVCOL_SPC_UNSPECIFIED || color_model(format.pixels) == ColorModel::gray) return;
  const std::string doubt = matrix_doubt(setup.first);
  if (!doubt.empty())
    setup.source.omissions->add(
        fmt::format("{}: {}; if it is, give --matrix bt709", setup.source.name.string(), doubt));
}

}  // namespace undistort
