#include "pipeline/encode/encoder_setup.h"

extern "C" {
#include <libavutil/opt.h>
}
#include <spdlog/fmt/fmt.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <latch>
#include <mutex>
#include <thread>
#include <utility>

#include "config/log.h"
#include "pipeline/encode/hdr_metadata.h"
#include "pipeline/ffmpeg/compat.h"
#include "pipeline/ffmpeg/log_watch.h"
#include "pipeline/ffmpeg/pixel_formats.h"
#include "warp/error.h"

namespace undistort {
namespace {

struct EncoderDefaults {
  const char* encoders;
  const char* always;
  const char* quality;   // Visually transparent; null if the encoder has no lossy mode worth a default.
  const char* lossless;  // Null if it has no such mode.
  bool codes_fields = false;
};

// Within a codec, the preferred encoder comes first.
constexpr std::array<EncoderDefaults, 23> encoder_defaults{{
    {"libx264", "preset=veryfast", "crf=18", "qp=0", true},
    {"libx264rgb", "preset=veryfast", "crf=14", "qp=0", true},
    {"libx265", "preset=veryfast", "crf=16", ""},
    {"libvpx-vp9", "deadline=good cpu-used=5 row-mt=1 g=120", "crf=16 b=0", "lossless=1"},
    {"libvpx", "deadline=good cpu-used=5 auto-alt-ref=0 g=120", "crf=4 qmax=10 b=1000M", nullptr},
    {"libsvtav1", "preset=9", "crf=16", nullptr},
    {"libaom-av1", "cpu-used=8 row-mt=1 g=120", "crf=16 b=0", nullptr},
    {"mpeg2video,mpeg4", "qmin=1", "flags=+qscale global_quality=236", nullptr, true},
    {"mpeg1video,mjpeg,msmpeg4,msmpeg4v2,wmv1,wmv2,flv,h263,h263p", "qmin=1", "flags=+qscale global_quality=236",
     nullptr},
    {"libtheora", "", "flags=+qscale global_quality=1180", nullptr},
    {"prores", "profile=3", "", nullptr, true},
    {"prores_ks,prores_aw", "profile=3", "", nullptr, true},
    {"dnxhd,dvvideo", "", "", nullptr, true},
    {"cfhd", "", "", nullptr},
    {"libopenjpeg", "", "", ""},
    {"jpeg2000", "", "", "pred=dwt53"},
    {"libwebp", "", "quality=95", "lossless=1"},
    {"libjxl", "", "distance=0.5", "distance=0"},
    {"ffv1", "level=3 g=1", nullptr, ""},
    {"png,apng", "pred=up compression_level=2", nullptr, ""},
    {"tiff", "compression_algo=deflate", nullptr, ""},
    {"exr", "compression=zip16", nullptr, ""},
    {"h264_nvenc,hevc_nvenc,av1_nvenc", "bf=0", "rc=constqp qp=18", nullptr},
}};

constexpr std::array<std::pair<const char*, const char*>, 4> low_delay_options{{
    {"libx264,libx264rgb,libx265", "tune=zerolatency forced-idr=1"},
    {"libvpx,libvpx-vp9", "deadline=realtime cpu-used=8 lag-in-frames=0"},
    {"libaom-av1", "usage=realtime lag-in-frames=0"},
    {"h264_nvenc,hevc_nvenc,av1_nvenc", "tune=ull zerolatency=1 delay=0 forced-idr=1"},
}};

constexpr std::array quality_options = {"b",        "crf",     "qp",      "cq", "q", "global_quality",
                                        "lossless", "quality", "distance"};

auto defaults_row(const AVCodec* encoder) {
  return std::ranges::find_if(encoder_defaults,
                              [&](const EncoderDefaults& row) { return is_named(encoder->name, row.encoders); });
}

EncoderDefaults defaults_for(const AVCodec& encoder) {
  const auto row = defaults_row(&encoder);
  return row != encoder_defaults.end()
             ? *row
             : EncoderDefaults{"", "", nullptr, is_always_lossless(encoder.id) ? "" : nullptr};
}

// The profiles of these codecs are their quality and their pixel format.
void choose_profile(const EncoderRequest& request, Dictionary& options) {
  const AVPixFmtDescriptor& pixels = *av_pix_fmt_desc_get(request.format.pixels);
  const AVCodecID codec = request.encoder.id;
  const int kept =
      request.source.codec == codec && request.source.video != nullptr ? request.source.video->codecpar->profile : -1;
  const bool full_chroma = pixels.log2_chroma_w == 0;
  if (codec == AV_CODEC_ID_PRORES) {
    constexpr int prores_hq = 3;
    constexpr int prores_4444 = 4;
    const bool fits = kept >= 0 && (kept >= prores_4444) == full_chroma;
    options.set("profile", std::to_string(fits ? kept : full_chroma ? prores_4444 : prores_hq));
  } else if (codec == AV_CODEC_ID_DNXHD) {
    options.set("profile", full_chroma ? "dnxhr_444" : pixels.comp[0].depth > 8 ? "dnxhr_hqx" : "dnxhr_hq");
  }
}

void describe_pictures(const EncoderRequest& request, AVCodecContext& context) {
  const SourceInfo& source = request.source;
  context.width = request.size.width;
  context.height = request.size.height;
  context.pix_fmt = request.format.pixels;
  context.color_range = request.format.range;
  context.colorspace = request.format.matrix;
  context.chroma_sample_location = request.format.siting;
  context.color_primaries = request.first.color_primaries;
  context.color_trc = request.first.color_trc;
  context.sample_aspect_ratio = request.pixel_aspect;

  std::vector<AVRational> rates = encoder_frame_rates(request.encoder);
  rates.push_back({0, 0});
  context.framerate =
      rates.size() > 1 ? rates[av_find_nearest_q_idx(source.frame_rate, rates.data())] : source.frame_rate;
  if (request.encoder.id == AV_CODEC_ID_MPEG4) context.framerate = av_d2q(av_q2d(context.framerate), UINT16_MAX);
  context.time_base = av_inv_q(context.framerate);

  const AVFieldOrder stated = source.video != nullptr ? source.video->codecpar->field_order : AV_FIELD_UNKNOWN;
  const AVFieldOrder seen = field_order(request.first);
  const bool agree = seen != AV_FIELD_PROGRESSIVE && stated == (seen == AV_FIELD_TT ? AV_FIELD_TB : AV_FIELD_BT);
  context.field_order = agree || (seen == AV_FIELD_PROGRESSIVE && stated == AV_FIELD_UNKNOWN) ? stated : seen;
}

void set_low_delay(const AVCodec& encoder, AVCodecContext& context, Dictionary& options) {
  context.thread_type = FF_THREAD_SLICE;
  if (encoder.id != AV_CODEC_ID_FFV1) options.set("g", "600");
  for (const auto& [encoders, settings] : low_delay_options) {
    if (is_named(encoder.name, encoders)) options.parse(settings);
  }
}

void set_default_options(const EncoderRequest& request, AVCodecContext& context, Dictionary& options) {
  const EncoderDefaults defaults = defaults_for(request.encoder);
  const auto& chosen = request.settings.codec_options;
  const bool sets_quality = std::ranges::any_of(quality_options, [&](const char* key) { return chosen.contains(key); });
  const bool lossless = request.lossless && defaults.lossless != nullptr && !sets_quality;
  options.parse(defaults.always);
  if (lossless) {
    options.parse(defaults.lossless);
  } else if (!sets_quality && defaults.quality != nullptr) {
    options.parse(defaults.quality);
  } else if (!sets_quality) {
    // FFmpeg's own default is 200 kbit/s at any size. This is two bits for each pixel.
    context.bit_rate = std::llround(2 * av_q2d(context.framerate) * context.width * context.height);
  }
  choose_profile(request, options);
  if (request.low_delay) set_low_delay(request.encoder, context, options);
  if (defaults.codes_fields && context.field_order > AV_FIELD_PROGRESSIVE) {
    context.flags |= AV_CODEC_FLAG_INTERLACED_DCT | AV_CODEC_FLAG_INTERLACED_ME;
  }
  if (!request.may_reorder) context.max_b_frames = 0;
  // FFV1's third version cuts frames into slices, for which tiny ones have no room.
  if (request.encoder.id == AV_CODEC_ID_FFV1 && std::min(context.width, context.height) < 16) options.set("level", "1");

  const HdrMetadata hdr = find_hdr_metadata(request.source, request.first);
  if (is_named(request.encoder.name, "libx264"))
    options.set("x264-params", hdr.encoder_parameters("mastering-display", "cll"));
  if (is_named(request.encoder.name, "libx265")) {
    options.set("x265-params", hdr.encoder_parameters("master-display", "max-cll") + "log-level=none" +
                                   (lossless ? ":lossless=1" : ""));
  }
  offer_hdr_metadata(context, request.first);
}

// Every encoder accepts FFmpeg's general quantiser, but many never read it.
void check_quantiser(AVCodecContext& context, const std::string& key, const std::string& subject) {
  const bool has_crf = av_opt_find(&context, "crf", nullptr, 0, AV_OPT_SEARCH_CHILDREN) != nullptr;
  if (!has_crf && !is_always_lossless(context.codec_id) &&
      !is_named(context.codec->name, "prores,prores_aw,dnxhd,dvvideo,cfhd"))
    return;
  throw BadCodecOption(fmt::format("{} ignores --codec-option {}; {}", subject, key,
                                   has_crf ? "use crf" : fmt::format("see ffmpeg -h encoder={}", context.codec->name)));
}

void set_chosen_options(const EncoderRequest& request, AVCodecContext& context, Dictionary& options,
                        const std::string& subject) {
  for (const auto& [key, value] : request.settings.codec_options) {
    if (key == "q" || key == "global_quality") check_quantiser(context, key, subject);
    if (key == "q") {  // The ffmpeg program's shorthand.
      context.flags |= AV_CODEC_FLAG_QSCALE;
      options.set("global_quality", fmt::format("{}*{}", value, FF_QP2LAMBDA));
    } else if (av_opt_find(&context, key.c_str(), nullptr, AV_OPT_FLAG_ENCODING_PARAM, AV_OPT_SEARCH_CHILDREN) ==
               nullptr) {
      throw BadCodecOption(
          fmt::format("{} has no --codec-option '{}'; see ffmpeg -h encoder={}", subject, key, request.encoder.name));
    } else {
      const std::string_view ours = key.ends_with("-params") || key == "flags" ? options.value(key) : "";
      options.set(key, ours.empty() ? value
                                    : std::string(ours) +
                                          (key == "flags"        ? "+"
                                           : ours.ends_with(':') ? ""
                                                                 : ":") +
                                          value);
    }
  }
}

[[noreturn]] void fail_for_lack_of_memory(const std::string& subject) {
  throw Error(subject + " cannot start: out of memory or threads");
}

// x265 waits for ever for a thread that could not start, as under `ulimit -v`. So as many are started here first, each
// with the heap that glibc gives it, beside the memory that x265 takes before them.
void check_room_for_x265(Size size, const std::string& subject) {
  constexpr unsigned most_frame_threads = 6;
  const std::size_t bytes = (std::size_t{64} << 20) + std::size_t{16} * size.width * size.height;
  void* room = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED) fail_for_lack_of_memory(subject);
  const unsigned wanted = std::thread::hardware_concurrency() + most_frame_threads;
  std::latch release(1);
  std::vector<std::jthread> threads;
  threads.reserve(wanted);
  try {
    while (threads.size() < wanted) {
      threads.emplace_back([&release] {
        av_free(av_malloc(1));
        release.wait();
      });
    }
  } catch (const std::exception&) {
    logger().debug("only {} of {} threads could start", threads.size(), wanted);
  }
  release.count_down();
  munmap(room, bytes);
  if (threads.size() < wanted) fail_for_lack_of_memory(subject);
}

}  // namespace

std::vector<const AVCodec*> encoders_for(AVCodecID codec) {
  std::vector<const AVCodec*> encoders;
  void* cursor = nullptr;
  while (const AVCodec* found = av_codec_iterate(&cursor)) {
    const bool is_ordinary =
        (found->capabilities & (AV_CODEC_CAP_HARDWARE | AV_CODEC_CAP_HYBRID | AV_CODEC_CAP_EXPERIMENTAL)) == 0;
    if (found->id == codec && av_codec_is_encoder(found) != 0 && is_ordinary) encoders.push_back(found);
  }
  std::ranges::stable_sort(encoders, {}, defaults_row);
  // The rest are for devices, or have no settings of ours.
  if (!encoders.empty()) {
    encoders.erase(std::find_if(encoders.begin() + 1, encoders.end(),
                                [](const AVCodec* other) { return defaults_row(other) == encoder_defaults.end(); }),
                   encoders.end());
  }
  return encoders;
}

std::vector<const AVCodec*> named_encoders(const std::string& name) {
  std::vector<const AVCodec*> encoders;
  if (const AVCodec* encoder = avcodec_find_encoder_by_name(name.c_str())) {
    encoders = {encoder};
  } else if (const AVCodecDescriptor* codec = avcodec_descriptor_get_by_name(name == "h265" ? "hevc" : name.c_str())) {
    encoders = encoders_for(codec->id);
  }
  if (encoders.empty() || encoders.front()->type != AVMEDIA_TYPE_VIDEO) {
    throw UsageError("--codec: this FFmpeg has no video encoder called '" + name + "'; see ffmpeg -encoders");
  }
  return encoders;
}

bool has_default_settings(const AVCodec& encoder, bool lossless) {
  const EncoderDefaults defaults = defaults_for(encoder);
  return defaults.lossless != nullptr || (!lossless && defaults.quality != nullptr);
}

CodecPtr open_encoder(const EncoderRequest& request, const std::string& subject) {
  if (is_named(request.encoder.name, "libsvtav1")) {
    // In its low-delay mode, closing it can hang.
    if (request.low_delay) throw UsageError(subject + " holds frames back; use --codec libaom-av1");
    static std::once_flag once;
    std::call_once(once, setenv, "SVT_LOG", "0", 0);  // It has no other way to keep it off stderr.
  }
  if (is_named(request.encoder.name, "jpeg2000") && sample_depth(request.format.pixels) > 8 &&
      !jpeg2000_encoder_keeps_depth()) {
    throw UsageError(subject + " corrupts samples of over 8 bits; use --codec libopenjpeg, or another type of file");
  }
  CodecPtr context = new_codec(&request.encoder);
  describe_pictures(request, *context);
  context->thread_count = request.threads;
  if (request.global_header) context->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
  Dictionary options;
  set_default_options(request, *context, options);
  set_chosen_options(request, *context, options, subject);
  if (request.format.device_pool != nullptr) {
    context->sw_pix_fmt = std::exchange(context->pix_fmt, AV_PIX_FMT_CUDA);
    context->hw_frames_ctx = allocated(av_buffer_ref(request.format.device_pool));
  }
  if (is_named(request.encoder.name, "libx265")) check_room_for_x265(request.size, subject);
  take_logged_error();
  errno = 0;
  const int result = avcodec_open2(context.get(), &request.encoder, options.address());
  if (result >= 0) return context;
  // The encoders' libraries give one error for all causes, but a failed malloc or pthread_create leaves errno set.
  if (result == AVERROR(ENOMEM) || errno == ENOMEM || (errno == EAGAIN && !is_nvenc(request.encoder.name))) {
    fail_for_lack_of_memory(subject);
  }
  if (is_nvenc(request.encoder.name) && result != AVERROR(EINVAL)) {
    throw UsageError(
        fmt::format("{} cannot start ({}); it needs a GPU with NVENC for this codec and format, which the A100 and "
                    "H100 lack; try another --codec",
                    subject, failure_reason(result)));
  }
  const std::string refusal = fmt::format("{} refuses {} {} ({}); try another ", subject, to_string(request.size),
                                          av_get_pix_fmt_name(request.format.pixels), failure_reason(result));
  if (!request.settings.codec_options.empty()) throw BadCodecOption(refusal + "--codec-option or --codec");
  throw UsageError(refusal + "--codec, --pix-fmt or --size");
}

}  // namespace undistort
