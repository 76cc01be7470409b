#include "pipeline/stills/still_codec.h"

extern "C" {
#include <libavutil/intreadwrite.h>
}

#include <algorithm>
#include <cerrno>
#include <fstream>

#include "pipeline/capture/ffmpeg_decoder.h"
#include "pipeline/ffmpeg/compat.h"
#include "pipeline/stills/exr_file.h"
#include "pipeline/stills/heif_file.h"
#include "pipeline/stills/heif_items.h"
#include "pipeline/stills/jpeg_layout.h"
#include "pipeline/stills/misread_stills.h"
#include "pipeline/stills/netpbm_levels.h"
#include "pipeline/stills/png_chunks.h"
#include "pipeline/stills/tiff_directory.h"
#include "pipeline/stills/tiff_reader.h"
#include "warp/error.h"

namespace undistort {
namespace {

constexpr std::size_t still_probe_bytes = 4096;
constexpr std::size_t max_still_bytes = INT_MAX - AV_INPUT_BUFFER_PADDING_SIZE;  // What a packet holds.

std::string read_start(const std::filesystem::path& path, std::size_t limit) {
  std::error_code error;
  const std::size_t size = std::filesystem::file_size(path, error);
  if (error) check(AVERROR(error.value()), path, "read");
  if (std::min(size, limit + 1) > max_still_bytes)
    throw Error(path.string() + ": is over the limit of 2 GiB for a still");
  std::string content(std::min(size, limit), '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file.read(content.data(), std::ssize(content))) check(AVERROR(errno != 0 ? errno : EIO), path, "read");
  return content;
}

// The name of the demuxer that likes the start of a file best, or "".
std::string_view probe_start(std::string_view content) {
  std::string padded(content.substr(0, still_probe_bytes));
  const int size = static_cast<int>(padded.size());
  padded.append(AVPROBE_PADDING_SIZE, '\0');
  const AVProbeData data{.filename = "", .buf = reinterpret_cast<unsigned char*>(padded.data()), .buf_size = size};
  const AVInputFormat* format = av_probe_input_format(&data, 1);
  return format != nullptr ? format->name : "";
}

// These demuxers go by a signature, which no damaged still has by chance.
bool is_moving(std::string_view demuxer) {
  return is_named(std::string(demuxer).c_str(), "gif,gif_pipe,mov,matroska,avi");
}

// FFmpeg reads the animation only if its first probe, of 2048 bytes, sees that far. Otherwise the survey names it.
bool is_animated_png(std::string_view start) {
  return start.find("acTL") != start.npos && probe_start(start.substr(0, 2048)) == "apng";
}

// The content outranks the extension, since pictures are often saved under the wrong one.
AVCodecID still_codec_for_file(const std::filesystem::path& path, std::string_view content) {
  // Asking every demuxer takes longer than nvJPEG needs for a picture.
  if (const auto jpeg = read_jpeg_layout(content); jpeg && jpeg->is_baseline) return AV_CODEC_ID_MJPEG;
  if (is_heif(content)) return HeifItems(content).codec();
  if (is_tiff(content)) return AV_CODEC_ID_TIFF;
  constexpr std::string_view suffix = "_pipe";
  std::string_view demuxer = probe_start(content);
  if (is_moving(demuxer)) return AV_CODEC_ID_NONE;
  // A JPEG file may have more tags than a probe reads.
  if (!demuxer.ends_with(suffix) && content.starts_with("\xff\xd8\xff")) return AV_CODEC_ID_MJPEG;
  if (demuxer == "apng") return AV_CODEC_ID_PNG;
  if (!demuxer.ends_with(suffix)) return still_codec_for_name(path);
  demuxer.remove_suffix(suffix.size());
  const AVCodecID probed = still_codec_for_name("probed." + std::string(demuxer));
  return probed != AV_CODEC_ID_NONE ? probed : still_codec_for_name(path);
}

// PFM stores the bottom row first, which FFmpeg heeds only from version 6.
bool needs_flip(AVCodecID codec) { return codec == AV_CODEC_ID_PFM && !pfm_codec_orders_rows(); }

FramePtr upside_down_view(const AVFrame& frame) {
  FramePtr view = clone_frame(frame);
  for (int plane = 0; plane < 4 && view->data[plane] != nullptr; ++plane) {
    view->data[plane] += std::ptrdiff_t{view->height - 1} * view->linesize[plane];
    view->linesize[plane] *= -1;
  }
  return view;
}

// FFmpeg gives CMYK and YCCK an opaque alpha, which a JPEG output could then not hold.
void remove_jpeg_alpha(AVFrame& frame) {
  for (const auto& [with, without] : {std::pair{AV_PIX_FMT_GBRAP, AV_PIX_FMT_GBRP},
                                      {AV_PIX_FMT_YUVA444P, AV_PIX_FMT_YUV444P},
                                      {AV_PIX_FMT_YUVA420P, AV_PIX_FMT_YUV420P}}) {
    if (frame.format == with) frame.format = without;
  }
}

void decode_with_ffmpeg(const std::filesystem::path& path, const FrameRing& ring, const OpenStillDecoder& open_decoder,
                        Levels levels, DecodedStill& still) {
  const ParametersPtr parameters = new_parameters();
  parameters->codec_type = AVMEDIA_TYPE_VIDEO;
  parameters->codec_id = still.codec;
  const DecoderSetup setup{avcodec_find_decoder(still.codec), *parameters, {1, 1}, 1, ring, path};
  const std::unique_ptr<Decoder> decoder =
      open_decoder ? open_decoder(setup, still.content) : std::make_unique<FfmpegDecoder>(setup);
  const PacketPtr packet = new_packet();
  const std::optional<int> maxval = still.codec == AV_CODEC_ID_PGMYUV ? std::nullopt : unusual_maxval(still.content);
  const std::string relabelled = maxval ? with_full_maxval(still.content) : "";
  const std::string& coded = maxval ? relabelled : still.content;
  check(av_new_packet(packet.get(), static_cast<int>(coded.size())), path, "read");
  std::ranges::copy(coded, packet->data);
  decoder->send(packet.get());
  still.frame = decoder->receive();
  if (!still.frame) {
    decoder->send(nullptr);
    still.frame = decoder->receive();
  }
  if (still.frame && maxval && levels == Levels::stretched) stretch_levels(*still.frame, *maxval);
  still.complaint = decoder->take_complaint();
  still.lossless = still.frame && decoder->is_lossless(*still.frame);
  if (!still.frame) return;
  if (const std::optional<JpegLayout> jpeg = read_jpeg_layout(still.content)) still.lossless = jpeg->is_lossless;
  if (still.codec == AV_CODEC_ID_MJPEG) remove_jpeg_alpha(*still.frame);
  if (needs_flip(still.codec)) {
    const FramePtr stored =
        std::exchange(still.frame, ring.allocate(pixel_format_of(*still.frame), size_of(*still.frame)));
    copy_properties(*stored, *still.frame);
    check(av_frame_copy(still.frame.get(), upside_down_view(*stored).get()), path, "decode");
  }
}

bool has_blanked_webp_end(const std::filesystem::path& path, const FrameRing& ring, std::string_view file) {
  DecodedStill shorter{.content = webp_with_fewer_zeros(file), .codec = AV_CODEC_ID_WEBP};
  if (!shorter.content.empty()) decode_with_ffmpeg(path, ring, {}, Levels::stretched, shorter);
  return shorter.frame && shorter.complaint.empty();
}

}  // namespace

AVCodecID still_codec_for_name(const std::filesystem::path& name) {
  const std::string stand_in = stand_in_name(name);
  if (av_match_ext(stand_in.c_str(), "jfif,jpe") != 0) return AV_CODEC_ID_MJPEG;
  if (av_match_ext(stand_in.c_str(), "heic,heif,hif") != 0) return AV_CODEC_ID_HEVC;
  if (av_match_ext(stand_in.c_str(), "avif") != 0) return AV_CODEC_ID_AV1;
  const AVOutputFormat* stills = av_guess_format("image2", nullptr, nullptr);
  // .y is bare samples.
  const bool is_still = av_match_ext(stand_in.c_str(), stills->extensions) != 0
                            ? av_match_ext(stand_in.c_str(), "y") == 0
                            : av_match_ext(stand_in.c_str(), "webp") != 0;
  return is_still ? av_guess_codec(stills, nullptr, stand_in.c_str(), nullptr, AVMEDIA_TYPE_VIDEO) : AV_CODEC_ID_NONE;
}

bool is_still_file(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  const std::string start = read_start(path, still_probe_bytes);
  if (is_heif(start)) return true;
  if (still_codec_for_name(path) == AV_CODEC_ID_NONE) return false;
  if (is_png(start)) return !is_animated_png(start);
  return start.starts_with("\xff\xd8") || !is_moving(probe_start(start));
}

std::optional<ForeignFile> probe_foreign_file(const std::filesystem::path& path) {
  constexpr std::size_t usual_directory_bytes = 1 << 16;
  return identify_foreign_file(path, read_start(path, usual_directory_bytes));
}

std::string_view probe_file(const std::filesystem::path& path) {
  return probe_start(read_start(path, still_probe_bytes));
}

std::optional<Size> size_in_header(const std::filesystem::path& path) {
  constexpr std::size_t usual_header_bytes = 1 << 17;
  const std::string start = read_start(path, usual_header_bytes);
  if (const auto jpeg = read_jpeg_layout(start); jpeg && jpeg->size.height > 0) return jpeg->size;
  if (is_png(start) && start.size() >= 24) {
    return Size{static_cast<int>(AV_RB32(&start[16])), static_cast<int>(AV_RB32(&start[20]))};
  }
  return std::nullopt;
}

Size stored_size(const std::filesystem::path& path) {
  if (const std::optional<Size> size = size_in_header(path)) return *size;
  const FrameRing ring;
  const DecodedStill still = decode_still(path, ring);
  if (!still.frame) throw Error(path.string() + ": cannot decode: " + still.complaint);
  return size_of(*still.frame);
}

DecodedStill decode_still(const std::filesystem::path& path, const FrameRing& ring,
                          const OpenStillDecoder& open_decoder, Levels levels) {
  DecodedStill still{.content = read_start(path, max_still_bytes)};
  if (still.content.empty()) return {.complaint = "the file is empty"};
  if (const auto foreign = identify_foreign_file(path, still.content))
    return {.complaint = "it " + foreign->objection()};
  still.codec = still_codec_for_file(path, still.content);
  if (still.codec == AV_CODEC_ID_NONE) return {.complaint = "it is a GIF, a video or another file that is no still"};
  refuse_misread_still(path, still.codec, still.content);
  if (still.codec == AV_CODEC_ID_TIFF) {
    read_tiff(path, ring, levels, still);
  } else if (still.codec == AV_CODEC_ID_EXR) {
    read_exr(path, ring, still);
  } else if (is_heif_codec(still.codec)) {
    read_heif(path, ring, still);
  } else {
    decode_with_ffmpeg(path, ring, open_decoder, levels, still);
  }
  StillSurvey survey = survey_still(still.codec, still.content);
  still.extras.merge(survey.extras);
  if (still.complaint.empty()) still.complaint = std::move(survey.flaw);
  if (still.complaint.empty() && still.codec == AV_CODEC_ID_WEBP && has_blanked_webp_end(path, ring, still.content))
    still.complaint = "its last bytes are blank";
  if (!still.frame && still.complaint.empty()) still.complaint = "it holds no picture";
  return still;
}

std::string encode_only_frame(AVCodecContext& encoder, const AVFrame& frame, const std::filesystem::path& name) {
  const PacketPtr packet = new_packet();
  check(avcodec_send_frame(&encoder, needs_flip(encoder.codec_id) ? upside_down_view(frame).get() : &frame), name,
        "encode");
  check(avcodec_send_frame(&encoder, nullptr), name, "encode");
  check(avcodec_receive_packet(&encoder, packet.get()), name, "encode");
  return std::string(bytes_of(packet->data, packet->size));
}

}  // namespace undistort
