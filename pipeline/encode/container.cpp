#include "pipeline/encode/container.h"

extern "C" {
#include <libavutil/avstring.h>
#include <libavutil/opt.h>
}

#include <algorithm>
#include <array>
#include <span>

#include "pipeline/ffmpeg/compat.h"
#include "pipeline/ffmpeg/log_watch.h"
#include "warp/error.h"

namespace undistort {
namespace {

// These muxers take any codec, and write those they do not know as data that nothing reads back.
constexpr const char* transport_stream_codecs =
    "h264,hevc,mpeg1video,mpeg2video,mpeg4,aac,aac_latm,ac3,eac3,mp2,mp3,opus,dts,truehd,s302m,dvb_subtitle,"
    "dvb_teletext,klv,timed_id3,smpte_2038,bin_data";
constexpr const char* blu_ray_codecs = "pcm_bluray,hdmv_pgs_subtitle";
constexpr const char* program_stream_codecs =
    "h264,mpeg1video,mpeg2video,mpeg4,mp2,mp3,ac3,dts,pcm_dvd,pcm_s16be,dvd_subtitle";
constexpr const char* rtp_codecs =
    "h264,hevc,vp8,vp9,mjpeg,mpeg4,mpeg1video,mpeg2video,aac,opus,mp2,mp3,pcm_alaw,pcm_mulaw,pcm_s16be";
constexpr const char* program_streams = "mpeg,vob,svcd,vcd,dvd";

const AVOutputFormat* format_like_input(const SourceInfo& source) {
  if (source.container == nullptr) return nullptr;
  const std::string demuxer = source.container->iformat->name;
  const std::string muxer = is_named(demuxer.c_str(), "mp4") ? "mp4" : demuxer.substr(0, demuxer.find(','));
  return av_guess_format(muxer.c_str(), nullptr, nullptr);
}

// An .mts file may be of either kind. Only the plain one has stream types for AAC and MPEG audio.
bool wants_blu_ray(const std::string& name, const SourceInfo& source) {
  if (av_match_ext(name.c_str(), "mts") == 0) return av_match_ext(name.c_str(), "m2ts") != 0;
  if (source.container == nullptr) return true;
  std::int64_t packet_bytes = 0;
  if (source.is_from("mpegts")) av_opt_get_int(source.container->priv_data, "ts_packetsize", 0, &packet_bytes);
  const auto needs_plain = [](const AVStream* stream) {
    return stream->codecpar->codec_type == AVMEDIA_TYPE_AUDIO &&
           !is_named(avcodec_get_name(stream->codecpar->codec_id), "ac3,eac3,dts,truehd,pcm_bluray");
  };
  return packet_bytes == 192 ||
         std::ranges::none_of(std::span(source.container->streams, source.container->nb_streams), needs_plain);
}

// Each muxer has some of these options. A crash loses the open fragment or cluster.
void write_promptly(AVFormatContext& muxer, Delivery delivery) {
  constexpr int fragment_ms = 200;
  muxer.flush_packets = 1;
  if (muxer.oformat->priv_class == nullptr) return;
  av_opt_set(muxer.priv_data, "movflags", "+empty_moov+default_base_moof", 0);
  if (delivery == Delivery::stream) av_opt_set(muxer.priv_data, "movflags", "+skip_trailer", 0);
  av_opt_set_int(muxer.priv_data, "frag_duration", delivery == Delivery::stream ? 1 : 1000 * fragment_ms, 0);
  av_opt_set_int(muxer.priv_data, "cluster_time_limit", fragment_ms, 0);
  av_opt_set_int(muxer.priv_data, "pes_payload_size", 0, 0);
  // A receiver that knows a frame's length need not wait for the next to begin.
  av_opt_set_int(muxer.priv_data, "omit_video_pes_length", 0, 0);
  // Like MP4's trailer, NUT's index would grow in memory for as long as the run lasts.
  av_opt_set_int(muxer.priv_data, "write_index", 0, 0);
}

}  // namespace

Container::Container(const std::filesystem::path& output, bool is_stream, const SourceInfo& source)
    : stand_in_(stand_in_name(output)), frame_rate_(source.frame_rate), is_blu_ray_(wants_blu_ray(stand_in_, source)) {
  format_ = av_guess_format(nullptr, stand_in_.c_str(), nullptr);
  if (av_match_ext(stand_in_.c_str(), "png") != 0) format_ = av_guess_format("apng", nullptr, nullptr);
  if (format_ == nullptr && is_stream) format_ = av_guess_format("yuv4mpegpipe", nullptr, nullptr);
  if (format_ == nullptr && av_strcasecmp(stand_in_.c_str(), stand_in_name(source.name).c_str()) == 0) {
    format_ = format_like_input(source);
  }
  if (format_ == nullptr || (format_->flags & AVFMT_NOFILE) != 0 || format_->video_codec == AV_CODEC_ID_NONE ||
      is("mp3,flac,aiff")) {
    throw UsageError(output.string() +
                     ": its extension names no type of video or picture file; try .mp4, .mkv or .png");
  }
}

bool Container::holds_only_pictures() const { return format_->audio_codec == AV_CODEC_ID_NONE; }

bool Container::has_fixed_rate() const {
  return is("avi,mxf,dv,yuv4mpegpipe") || (format_->flags & AVFMT_NOTIMESTAMPS) != 0;
}

bool Container::holds_rotation() const { return is_mp4_family() || (is("matroska,webm") && matroska_holds_rotation()); }

bool Container::holds_chapters() const { return is_mp4_family() || is("matroska,webm,nut,asf,ogg,ogv"); }

std::vector<AVPixelFormat> Container::uncompressed_formats() const {
  if (is("nut,rawvideo")) return {};
  if (is_mp4_family()) return {AV_PIX_FMT_UYVY422, AV_PIX_FMT_RGB24, AV_PIX_FMT_ARGB, AV_PIX_FMT_RGB48BE};
  std::vector<AVPixelFormat> formats = {AV_PIX_FMT_GRAY8, AV_PIX_FMT_YUV420P, AV_PIX_FMT_YUV422P, AV_PIX_FMT_YUV444P,
                                        AV_PIX_FMT_YUV411P};
  if (is("yuv4mpegpipe")) {
    formats.push_back(AV_PIX_FMT_YUVA444P);
    for (const char* depth : {"9", "10", "12", "14", "16"}) {
      for (const std::string family : {"yuv420p", "yuv422p", "yuv444p", "gray"}) {
        if (family + depth != "gray14") formats.push_back(av_get_pix_fmt((family + depth).c_str()));
      }
    }
    return formats;
  }
  formats.insert(formats.end(), {AV_PIX_FMT_NV12, AV_PIX_FMT_YUYV422, AV_PIX_FMT_UYVY422});
  if (is("avi")) formats.insert(formats.end(), {AV_PIX_FMT_BGR24, AV_PIX_FMT_BGRA});
  return formats;
}

bool Container::holds_video(AVCodecID codec) const {
  if (holds_only_pictures() && !is("ivf")) return codec == format_->video_codec;
  if (is_blu_ray_) return is_named(avcodec_get_name(codec), "h264,hevc,mpeg2video");
  if (is("mpegts")) return is_named(avcodec_get_name(codec), transport_stream_codecs);
  if (is("rtsp")) return is_named(avcodec_get_name(codec), rtp_codecs);
  if (is(program_streams)) return is_named(avcodec_get_name(codec), program_stream_codecs);
  if (is("ogg,ogv")) return codec == AV_CODEC_ID_THEORA || codec == AV_CODEC_ID_VP8;
  if (is("webm")) return codec == AV_CODEC_ID_VP8 || codec == AV_CODEC_ID_VP9 || codec == AV_CODEC_ID_AV1;
  if (is("mov")) return true;  // It takes more than it declares; the trial header decides.
  // Matroska also wraps AVI's codecs and a few of QuickTime's. Its muxer accepts the rest, but they do not read back.
  const std::array<const AVCodecTag*, 2> avi_tags = {avformat_get_riff_video_tags(), nullptr};
  if (is("matroska") && av_codec_get_tag(avi_tags.data(), codec) != 0) return true;
  if (is("matroska") && is_named(avcodec_get_name(codec), "dnxhd,hap,tiff,exr,sgi,smc")) return true;
  return avformat_query_codec(format_, codec, FF_COMPLIANCE_NORMAL) != 0;
}

bool Container::holds(const AVCodecParameters& stream, const AVCodecParameters& video) const {
  const char* codec = avcodec_get_name(stream.codec_id);
  if (is("rtsp")) return is_named(codec, rtp_codecs);
  if (is("mpegts")) {
    const bool is_telemetry = stream.codec_tag == MKTAG('g', 'p', 'm', 'd');
    return !is_telemetry &&
           (is_named(codec, transport_stream_codecs) || (is_blu_ray_ && is_named(codec, blu_ray_codecs)));
  }
  if (is(program_streams) && !is_named(codec, program_stream_codecs)) return false;
  if (is("matroska") && stream.codec_type == AVMEDIA_TYPE_VIDEO && !holds_video(stream.codec_id)) return false;
  if (stream.codec_type == AVMEDIA_TYPE_ATTACHMENT) return is("matroska");
  if (stream.codec_type == AVMEDIA_TYPE_DATA && !is("mp4,mov,nut")) return false;

  const MuxerPtr trial = new_muxer();
  add_stream(*trial, video).avg_frame_rate = frame_rate_;
  trial->streams[0]->time_base = av_inv_q(frame_rate_);
  if (&stream != &video) add_stream(*trial, stream);
  if (avio_open_dyn_buf(&trial->pb) < 0) throw std::bad_alloc();
  const bool accepted = avformat_write_header(trial.get(), nullptr) >= 0;
  std::uint8_t* header = nullptr;
  avio_close_dyn_buf(std::exchange(trial->pb, nullptr), &header);
  av_free(header);
  take_logged_error();
  return accepted;
}

bool Container::objects_to_rate(const AVCodecParameters& video) const {
  Container at_common_rate = *this;
  at_common_rate.frame_rate_ = {25, 1};
  return !holds(video, video) && at_common_rate.holds(video, video);
}

MuxerPtr Container::new_muxer() const {
  AVFormatContext* muxer = nullptr;
  avformat_alloc_output_context2(&muxer, format_, nullptr, stand_in_.c_str());
  // For YUV4MPEG over 8 bits, and FLAC in MP4.
  allocated(muxer)->strict_std_compliance = is("yuv4mpegpipe,mp4") ? FF_COMPLIANCE_EXPERIMENTAL : FF_COMPLIANCE_NORMAL;
  if (is_live()) write_promptly(*muxer, delivery_);
  return MuxerPtr(muxer);
}

AVStream& Container::add_stream(AVFormatContext& muxer, const AVCodecParameters& parameters) const {
  AVStream& stream = *allocated(avformat_new_stream(&muxer, nullptr));
  if (avcodec_parameters_copy(stream.codecpar, &parameters) < 0) throw std::bad_alloc();
  const bool knows_tag = av_codec_get_id(format_->codec_tag, parameters.codec_tag) == parameters.codec_id;
  if (!knows_tag && parameters.codec_type != AVMEDIA_TYPE_DATA && parameters.codec_id != AV_CODEC_ID_RAWVIDEO)
    stream.codecpar->codec_tag = 0;
  stream.time_base = {1, parameters.sample_rate > 0 ? parameters.sample_rate : 25};
  stream.sample_aspect_ratio = parameters.sample_aspect_ratio;
  return stream;
}

}  // namespace undistort
