#include "pipeline/ffmpeg/compat.h"

extern "C" {
#include <libavutil/intreadwrite.h>
}

#include <cstring>

#define UNDISTORT_FFMPEG_6_0 (LIBAVCODEC_VERSION_MAJOR >= 60)
#define UNDISTORT_FFMPEG_6_1 (LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 100))
#define UNDISTORT_FFMPEG_7_0 (LIBAVCODEC_VERSION_MAJOR >= 61)
#define UNDISTORT_FFMPEG_7_1 (LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(61, 19, 100))
#define UNDISTORT_FFMPEG_8_1 (LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(62, 28, 100))

namespace undistort {
namespace {

#if UNDISTORT_FFMPEG_7_1
template <class Value>
std::vector<Value> supported_values(const AVCodec& encoder, AVCodecConfig config) {
  const void* list = nullptr;
  int count = 0;
  avcodec_get_supported_config(nullptr, &encoder, config, 0, &list, &count);
  return {static_cast<const Value*>(list), static_cast<const Value*>(list) + count};
}
#endif

}  // namespace

#if UNDISTORT_FFMPEG_6_0
std::int64_t frame_duration(const AVFrame& frame) { return frame.duration; }
void set_frame_duration(AVFrame& frame, std::int64_t duration) { frame.duration = duration; }
void allow_threaded_callbacks(AVCodecContext& /*decoder*/) {}
#else
std::int64_t frame_duration(const AVFrame& frame) { return frame.pkt_duration; }
void set_frame_duration(AVFrame& frame, std::int64_t duration) { frame.pkt_duration = duration; }
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
void allow_threaded_callbacks(AVCodecContext& decoder) { decoder.thread_safe_callbacks = 1; }
#pragma GCC diagnostic pop
#endif

#if UNDISTORT_FFMPEG_6_1
AVFieldOrder field_order(const AVFrame& frame) {
  if ((frame.flags & AV_FRAME_FLAG_INTERLACED) == 0) return AV_FIELD_PROGRESSIVE;
  return (frame.flags & AV_FRAME_FLAG_TOP_FIELD_FIRST) != 0 ? AV_FIELD_TT : AV_FIELD_BB;
}

void set_field_order(AVFrame& frame, AVFieldOrder order) {
  frame.flags &= ~(AV_FRAME_FLAG_INTERLACED | AV_FRAME_FLAG_TOP_FIELD_FIRST);
  if (order != AV_FIELD_PROGRESSIVE) frame.flags |= AV_FRAME_FLAG_INTERLACED;
  if (order == AV_FIELD_TT) frame.flags |= AV_FRAME_FLAG_TOP_FIELD_FIRST;
}

std::string_view stream_side_data(const AVStream& stream, AVPacketSideDataType type) {
  const AVPacketSideData* found =
      av_packet_side_data_get(stream.codecpar->coded_side_data, stream.codecpar->nb_coded_side_data, type);
  return found != nullptr ? bytes_of(found->data, found->size) : std::string_view();
}

void set_stream_side_data(AVStream& stream, AVPacketSideDataType type, std::string_view data) {
  AVCodecParameters& codec = *stream.codecpar;
  const AVPacketSideData* added =
      allocated(av_packet_side_data_new(&codec.coded_side_data, &codec.nb_coded_side_data, type, data.size(), 0));
  std::memcpy(added->data, data.data(), data.size());
}

void copy_stream_side_data(const AVStream& /*from*/, AVStream& /*to*/) {}

bool matroska_holds_rotation() { return true; }
#else
AVFieldOrder field_order(const AVFrame& frame) {
  if (frame.interlaced_frame == 0) return AV_FIELD_PROGRESSIVE;
  return frame.top_field_first != 0 ? AV_FIELD_TT : AV_FIELD_BB;
}

void set_field_order(AVFrame& frame, AVFieldOrder order) {
  frame.interlaced_frame = order != AV_FIELD_PROGRESSIVE;
  frame.top_field_first = order == AV_FIELD_TT;
}

std::string_view stream_side_data(const AVStream& stream, AVPacketSideDataType type) {
  std::size_t size = 0;
  const std::uint8_t* data = av_stream_get_side_data(&stream, type, &size);
  return bytes_of(data, size);
}

void set_stream_side_data(AVStream& stream, AVPacketSideDataType type, std::string_view data) {
  std::memcpy(allocated(av_stream_new_side_data(&stream, type, data.size())), data.data(), data.size());
}

void copy_stream_side_data(const AVStream& from, AVStream& to) {
  for (const AVPacketSideData& entry : std::span(from.side_data, from.nb_side_data)) {
    set_stream_side_data(to, entry.type, bytes_of(entry.data, entry.size));
  }
}

bool matroska_holds_rotation() { return false; }
#endif

#if UNDISTORT_FFMPEG_7_1
std::vector<AVPixelFormat> encoder_pixel_formats(const AVCodec& encoder) {
  return supported_values<AVPixelFormat>(encoder, AV_CODEC_CONFIG_PIX_FORMAT);
}

std::vector<AVRational> encoder_frame_rates(const AVCodec& encoder) {
  return supported_values<AVRational>(encoder, AV_CODEC_CONFIG_FRAME_RATE);
}

std::array<std::uint32_t, 4> container_cropping(const AVStream& stream) {
  std::array<std::uint32_t, 4> sides{};
  const std::string_view data = stream_side_data(stream, AV_PKT_DATA_FRAME_CROPPING);
  if (data.size() < sizeof sides) return sides;
  for (std::size_t i = 0; i < sides.size(); ++i) sides[i] = AV_RL32(data.data() + 4 * i);
  return sides;
}
#else
std::vector<AVPixelFormat> encoder_pixel_formats(const AVCodec& encoder) {
  std::vector<AVPixelFormat> formats;
  for (const auto* format = encoder.pix_fmts; format != nullptr && *format != AV_PIX_FMT_NONE; ++format) {
    formats.push_back(*format);
  }
  return formats;
}

std::vector<AVRational> encoder_frame_rates(const AVCodec& encoder) {
  std::vector<AVRational> rates;
  for (const auto* rate = encoder.supported_framerates; rate != nullptr && rate->num != 0; ++rate) {
    rates.push_back(*rate);
  }
  return rates;
}

std::array<std::uint32_t, 4> container_cropping(const AVStream& /*stream*/) { return {}; }
#endif

bool pfm_codec_orders_rows() { return UNDISTORT_FFMPEG_6_0; }
bool jpeg2000_encoder_keeps_depth() { return UNDISTORT_FFMPEG_8_1; }

void expose_nvdec_surfaces([[maybe_unused]] AVCodecContext& decoder) {
#if UNDISTORT_FFMPEG_6_0
  decoder.hwaccel_flags |= AV_HWACCEL_FLAG_UNSAFE_OUTPUT;
#endif
}

std::optional<NvdecPicture> find_nvdec_picture(const AVFrame& surface, const void* cuda_context) {
  // The starts of libavcodec's NVDECFrame and NVDECDecoder.
  struct MappedFrame {
    std::array<int, 2> indices;
    std::array<void*, 2> index_owners;
    void* session;
  };
  struct Session {
    void* decoder;
    std::array<void*, 2> contexts;
    void* cuda_context;
  };
  const AVBufferRef* record = surface.buf[1];
  if (record == nullptr || record->size != sizeof(MappedFrame) || av_buffer_get_opaque(record) != surface.data[0]) {
    return std::nullopt;
  }
  const auto& mapping = *reinterpret_cast<const MappedFrame*>(record->data);
  const void* owned = UNDISTORT_FFMPEG_6_1 ? mapping.session : static_cast<AVBufferRef*>(mapping.session)->data;
  const auto* session = static_cast<const Session*>(owned);
  if (session == nullptr || session->cuda_context != cuda_context) return std::nullopt;
  return NvdecPicture{session->decoder, mapping.indices[0]};
}

bool matroska_adds_codec_delay() { return UNDISTORT_FFMPEG_6_0; }

bool is_marked_lossless([[maybe_unused]] const AVCodecContext& decoder, [[maybe_unused]] const AVFrame& frame) {
#ifdef AV_FRAME_FLAG_LOSSLESS
  return (frame.flags & AV_FRAME_FLAG_LOSSLESS) != 0;
#else
  return (decoder.properties & FF_CODEC_PROPERTY_LOSSLESS) != 0;
#endif
}

std::span<const AVPacketSideDataType> lasting_side_data() {
  static constexpr std::array types = {
    AV_PKT_DATA_MASTERING_DISPLAY_METADATA,
    AV_PKT_DATA_CONTENT_LIGHT_LEVEL,
    AV_PKT_DATA_ICC_PROFILE,
    AV_PKT_DATA_STEREO3D,
#if UNDISTORT_FFMPEG_7_0
    AV_PKT_DATA_AMBIENT_VIEWING_ENVIRONMENT,
#endif
  };
  return types;
}

void offer_hdr_metadata([[maybe_unused]] AVCodecContext& encoder, [[maybe_unused]] const AVFrame& frame) {
#if UNDISTORT_FFMPEG_7_0
  for (const auto type : {AV_FRAME_DATA_MASTERING_DISPLAY_METADATA, AV_FRAME_DATA_CONTENT_LIGHT_LEVEL}) {
    const AVFrameSideData* data = av_frame_get_side_data(&frame, type);
    if (data == nullptr) continue;
    if (av_frame_side_data_clone(&encoder.decoded_side_data, &encoder.nb_decoded_side_data, data, 0) < 0) {
      throw std::bad_alloc();
    }
  }
#endif
}

void remove_stale_side_data(AVFrame& frame) {
  for (const AVFrameSideDataType type : {
         AV_FRAME_DATA_PANSCAN, AV_FRAME_DATA_DISPLAYMATRIX, AV_FRAME_DATA_SPHERICAL, AV_FRAME_DATA_SEI_UNREGISTERED,
             AV_FRAME_DATA_DOVI_RPU_BUFFER, AV_FRAME_DATA_DOVI_METADATA,
#if UNDISTORT_FFMPEG_8_1
             AV_FRAME_DATA_EXIF,
#endif
       }) {
    // One call removes only one of several entries on some versions.
    while (av_frame_get_side_data(&frame, type) != nullptr) av_frame_remove_side_data(&frame, type);
  }
}

}  // namespace undistort
