#include "pipeline/capture/probe.h"

extern "C" {
#include <libavutil/display.h>
#include <libavutil/opt.h>
#include <libavutil/parseutils.h>
}
#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>
#include <tuple>

#include "pipeline/capture/decoder.h"
#include "pipeline/ffmpeg/compat.h"
#include "warp/error.h"

namespace undistort {
namespace {

constexpr const char* playlist_formats = "concat,hls,dash,imf,sdp,vobsub,avisynth,vapoursynth";
constexpr const char* text_formats = "tty,bin,xbin,adf,idf";  // FFmpeg would draw these as pictures.
// FFmpeg misreads some of these without an error, so only decode_still() takes them.
constexpr const char* misread_stills = "tiff_pipe,exr_pipe,pfm_pipe";
// Probing decodes a frame in FFmpeg's own memory. Larger frames wait for our decoder, which checks their sides first.
constexpr int max_probed_pixels = 1 << 25;

int refuse_other_files(AVFormatContext* /*container*/, AVIOContext** /*io*/, const char* /*url*/, int /*flags*/,
                       AVDictionary** /*options*/) {
  return AVERROR(EPERM);
}

// An estimate; 0 if there is none.
double frame_count(const AVStream& track, const AVFormatContext& container) {
  if (track.nb_frames > 0) return static_cast<double>(track.nb_frames);
  // Matroska states a track's length only in a tag.
  std::int64_t length = 0;
  if (av_parse_time(&length, std::string(tag_value(track.metadata, "DURATION")).c_str(), 1) < 0)
    length = container.duration;
  return track.avg_frame_rate.den > 0 ? std::max(1e-6 * length, 1.0) * av_q2d(track.avg_frame_rate) : 0;
}

// The default or else the largest, but not one of a few stills, such as the larger track of an Android motion photo.
AVStream& main_track(const std::vector<AVStream*>& tracks, const AVFormatContext& container) {
  double most_frames = 0;
  for (const AVStream* track : tracks) most_frames = std::max(most_frames, frame_count(*track, container));
  return *std::ranges::max(tracks, {}, [&](const AVStream* track) {
    const double frames = frame_count(*track, container);
    return std::tuple(track->codecpar->width > 0, frames == 0 || frames > most_frames / 5,
                      (track->disposition & AV_DISPOSITION_DEFAULT) != 0,
                      std::int64_t{track->codecpar->width} * track->codecpar->height);
  });
}

AVStream& chosen_track(const std::vector<AVStream*>& tracks, int number, const std::filesystem::path& name) {
  if (number >= 0 && number < std::ssize(tracks)) return *tracks[number];
  std::vector<std::string> choices;
  choices.reserve(tracks.size());
  for (const AVStream* track : tracks) {
    choices.push_back(fmt::format("{} ({}x{})", choices.size(), track->codecpar->width, track->codecpar->height));
  }
  throw UsageError(
      fmt::format("{}: has no video track {}; --track takes {}", name.string(), number, fmt::join(choices, ", ")));
}

}  // namespace

void refuse_playlist(const AVInputFormat& format, const std::filesystem::path& name) {
  if (!is_named(format.name, playlist_formats)) return;
  throw Error(name.string() + ": is a playlist (" + format.name + "), which is never followed; name the video itself");
}

const AVInputFormat& probe_format(AVIOContext& bytes, const std::filesystem::path& name) {
  const AVInputFormat* format = nullptr;
  const int score = av_probe_input_buffer2(&bytes, &format, stand_in_name(name).c_str(), nullptr, 0, 0);
  check(bytes.error, name, "read");
  if (bytes.bytes_read == 0) throw Error(name.string() + ": is empty");
  if (score < 0 || is_named(format->name, text_formats) || (score <= 1 && is_named(format->name, "mov"))) {
    throw Error(name.string() + ": is not a video or a picture in any known format");
  }
  if (is_named(format->name, misread_stills)) {
    throw Error(name.string() +
                ": is a TIFF, EXR, PFM or raw picture; those are read only from .tif, .exr or .pfm files");
  }
  refuse_playlist(*format, name);
  return *format;
}

AVFormatContext* new_confined_container(AVIOContext& bytes, Dictionary& options) {
  AVFormatContext* container = allocated(avformat_alloc_context());
  container->pb = &bytes;
  container->io_open = refuse_other_files;
  options.set("protocol_whitelist", "none");
  return container;
}

std::vector<AVStream*> video_tracks(const AVFormatContext& container) {
  std::vector<AVStream*> tracks;
  for (AVStream* stream : std::span(container.streams, container.nb_streams)) {
    if (stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO && !is_cover(*stream)) tracks.push_back(stream);
  }
  return tracks;
}

AVStream& find_film(AVFormatContext& container, const RunSettings& settings, const std::filesystem::path& name) {
  for (const AVStream* stream : std::span(container.streams, container.nb_streams))
    check_frame_size({stream->codecpar->width, stream->codecpar->height}, name);

  std::vector<AVDictionary*> options(container.nb_streams);
  for (AVDictionary*& stream_options : options) av_dict_set_int(&stream_options, "max_pixels", max_probed_pixels, 0);
  const int result = avformat_find_stream_info(&container, options.empty() ? nullptr : options.data());
  for (AVDictionary*& stream_options : options) av_dict_free(&stream_options);
  check(result, name, "read");

  const std::vector<AVStream*> tracks = video_tracks(container);
  if (tracks.empty()) throw Error(name.string() + ": has no video stream");
  for (AVStream* track : tracks) {
    constexpr std::array matrices = {AVCOL_SPC_SMPTE170M, AVCOL_SPC_BT709, AVCOL_SPC_BT2020_NCL};
    AVColorSpace& stated = track->codecpar->color_space;
    if (settings.matrix && stated == AVCOL_SPC_UNSPECIFIED) stated = matrices.at(static_cast<int>(*settings.matrix));
  }
  AVStream& film = settings.track ? chosen_track(tracks, *settings.track, name) : main_track(tracks, container);
  check_frame_size({film.codecpar->width, film.codecpar->height}, name);
  return film;
}

bool is_bare(const AVFormatContext& container) {
  const AVInputFormat& format = *container.iformat;
  const bool takes_rate =
      format.priv_class != nullptr && av_opt_find(container.priv_data, "framerate", nullptr, 0, 0) != nullptr;
  return takes_rate || (format.flags & AVFMT_NOTIMESTAMPS) != 0 || is_named(format.name, "mpjpeg");
}

AVRational nominal_rate(AVFormatContext& container, AVStream& video) {
  const AVRational guessed = av_guess_frame_rate(&container, &video, nullptr);
  const double average = video.avg_frame_rate.den > 0 ? av_q2d(video.avg_frame_rate) : 0;
  // Of a variable rate, the guess may be just the clock's resolution.
  if (guessed.num > 0 && guessed.den > 0 && (average <= 0 || av_q2d(guessed) <= std::max(4 * average, 120.0)))
    return guessed;
  return average > 0 ? video.avg_frame_rate : AVRational{25, 1};
}

Orientation display_orientation(const AVStream& video) {
  std::array<std::int32_t, 9> matrix{};
  const std::string_view bytes = stream_side_data(video, AV_PKT_DATA_DISPLAYMATRIX);
  if (bytes.size() < sizeof matrix) return {};
  bytes.copy(reinterpret_cast<char*>(matrix.data()), sizeof matrix);
  const bool mirrored = 1.0 * matrix[0] * matrix[4] < 1.0 * matrix[1] * matrix[3];
  // Without the mirroring, which the first row holds, the rest is a turn.
  const double clockwise = std::atan2(mirrored ? -1.0 * matrix[1] : matrix[1], mirrored ? -1.0 * matrix[0] : matrix[0]);
  return {static_cast<int>(std::lround(clockwise / (std::numbers::pi / 2)) & 3), mirrored};
}

void complete_from_stream(AVFrame& frame, const AVStream& video, const std::filesystem::path& name) {
  const AVFieldOrder stated = video.codecpar->field_order;
  const AVCodecDescriptor* codec = avcodec_descriptor_get(video.codecpar->codec_id);
  if (stated > AV_FIELD_PROGRESSIVE && field_order(frame) == AV_FIELD_PROGRESSIVE && codec != nullptr &&
      (codec->props & AV_CODEC_PROP_REORDER) == 0) {
    set_field_order(frame, stated == AV_FIELD_TT || stated == AV_FIELD_TB ? AV_FIELD_TT : AV_FIELD_BB);
  }

  if (frame.colorspace == AVCOL_SPC_UNSPECIFIED) frame.colorspace = video.codecpar->color_space;

  const std::array<std::uint32_t, 4> hidden = container_cropping(video);
  if (hidden != std::array<std::uint32_t, 4>{}) {
    frame.crop_top = hidden[0];
    frame.crop_bottom = hidden[1];
    frame.crop_left = hidden[2];
    frame.crop_right = hidden[3];
    check(av_frame_apply_cropping(&frame, AV_FRAME_CROP_UNALIGNED), name, "crop as the container says");
  }
}

}  // namespace undistort
