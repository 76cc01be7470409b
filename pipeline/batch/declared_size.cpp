#include "pipeline/batch/declared_size.h"

extern "C" {
#include <libavutil/intreadwrite.h>
}
#include <tiffio.h>

#include <algorithm>
#include <fstream>
#include <span>

#include "pipeline/capture/probe.h"
#include "pipeline/ffmpeg/byte_stream.h"
#include "pipeline/stills/still_codec.h"
#include "warp/error.h"

namespace undistort {
namespace {

namespace fs = std::filesystem;

// A decoder that is given no memory for pictures, and so stops once it has read a header.
class HeaderDecoder {
 public:
  HeaderDecoder(const AVCodecParameters& parameters, const fs::path& name)
      : codec_(new_codec(avcodec_find_decoder(parameters.codec_id))) {
    check(avcodec_parameters_to_context(codec_.get(), &parameters), name, "decode");
    codec_->get_buffer2 = [](AVCodecContext*, AVFrame*, int) { return AVERROR_EXIT; };
    check(avcodec_open2(codec_.get(), nullptr, nullptr), name, "decode");
  }

  double pixels_after(const AVPacket& packet) {
    avcodec_send_packet(codec_.get(), &packet);
    return 1.0 * codec_->width * codec_->height;
  }

 private:
  CodecPtr codec_;
};

double declared_video_pixels(const fs::path& path) {
  const ByteStream bytes(path, path, ByteStream::Direction::read, {});
  const AVInputFormat& format = probe_format(*bytes.context(), path);
  Dictionary options;
  AVFormatContext* opened = new_confined_container(*bytes.context(), options);
  check(avformat_open_input(&opened, stand_in_name(path).c_str(), &format, options.address()), path, "read");
  const ContainerPtr container(opened);
  const auto is_film = [](const AVStream& stream) {
    return stream.codecpar->codec_type == AVMEDIA_TYPE_VIDEO && !is_cover(stream);
  };
  double pixels = 0;
  for (const AVStream* stream : std::span(container->streams, container->nb_streams)) {
    if (is_film(*stream)) pixels += 1.0 * stream->codecpar->width * stream->codecpar->height;
  }

  // Transport streams and bare streams leave the size to the codec.
  constexpr int most_packets = 1000;
  const PacketPtr packet = new_packet();
  for (int i = 0; pixels == 0 && i < most_packets && av_read_frame(container.get(), packet.get()) >= 0; ++i) {
    const AVStream& stream = *container->streams[packet->stream_index];
    const bool may_have_header = is_film(stream) && (packet->flags & AV_PKT_FLAG_KEY) != 0;
    if (may_have_header) pixels = HeaderDecoder(*stream.codecpar, path).pixels_after(*packet);
    av_packet_unref(packet.get());
  }
  return pixels;
}

// Its directory may lie anywhere in the file.
double declared_tiff_pixels(const fs::path& path) {
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(allocated(TIFFOpenOptionsAlloc()),
                                                                                 TIFFOpenOptionsFree);
  const auto say_nothing = [](TIFF*, void*, const char*, const char*, va_list) { return 1; };
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), say_nothing, nullptr);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), say_nothing, nullptr);
  const std::unique_ptr<TIFF, decltype(&TIFFClose)> file(TIFFOpenExt(path.c_str(), "rmO", options.get()), TIFFClose);
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  if (file) TIFFGetField(file.get(), TIFFTAG_IMAGEWIDTH, &width);
  if (file) TIFFGetField(file.get(), TIFFTAG_IMAGELENGTH, &height);
  return 1.0 * width * height;
}

// A HEIF file has an "ispe" box with the size of each of its pictures, tiles and thumbnails.
double declared_heif_pixels(std::string_view start) {
  using namespace std::string_view_literals;
  constexpr std::string_view header = "\0\0\0\x14ispe\0\0\0\0"sv;
  double pixels = 0;
  for (std::size_t at = 0; (at = start.find(header, at)) != start.npos && at + header.size() + 8 <= start.size();) {
    at += header.size();
    pixels = std::max(pixels, 1.0 * AV_RB32(&start[at]) * AV_RB32(&start[at + 4]));
  }
  return pixels;
}

double declared_still_pixels(const fs::path& path) {
  if (const std::optional<Size> size = size_in_header(path)) return 1.0 * size->width * size->height;
  const ParametersPtr parameters = new_parameters();
  parameters->codec_type = AVMEDIA_TYPE_VIDEO;
  parameters->codec_id = still_codec_for_name(path);
  if (parameters->codec_id == AV_CODEC_ID_TIFF) return declared_tiff_pixels(path);

  // Most decoders find the size in the start of a file, but some first check that all of it is there.
  const std::uintmax_t file_bytes = fs::file_size(path);
  for (const std::uintmax_t limit : {1 << 16, 1 << 30}) {
    const PacketPtr packet = new_packet();
    check(av_new_packet(packet.get(), static_cast<int>(std::min(limit, file_bytes))), path, "read");
    if (!std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(packet->data), packet->size)) break;
    const std::string_view start = bytes_of(packet->data, packet->size);
    const bool is_heif = start.size() > 8 && start.substr(4, 4) == "ftyp";
    const double pixels =
        is_heif ? declared_heif_pixels(start) : HeaderDecoder(*parameters, path).pixels_after(*packet);
    if (pixels > 0) return pixels;
  }
  return 0;
}

}  // namespace

double declared_pixels(const fs::path& path, MediaKind kind) {
  try {
    if (kind == MediaKind::other) return 0;
    return kind == MediaKind::video ? declared_video_pixels(path) : declared_still_pixels(path);
  } catch (const std::runtime_error&) {  // Correcting the file will name its fault.
    return 0;
  }
}

}  // namespace undistort
