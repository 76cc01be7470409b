#include "pipeline/stills/jpeg_writer.h"

extern "C" {
#include <libavutil/intreadwrite.h>
}
#include <turbojpeg.h>

#include <algorithm>
#include <array>

#include "pipeline/ffmpeg/pixel_formats.h"
#include "warp/error.h"

namespace undistort {
namespace {

// In the order of TurboJPEG's TJSAMP values.
constexpr std::array formats_by_subsampling = {AV_PIX_FMT_YUV444P, AV_PIX_FMT_YUV422P, AV_PIX_FMT_YUV420P,
                                               AV_PIX_FMT_GRAY8,   AV_PIX_FMT_YUV440P, AV_PIX_FMT_YUV411P};

// TurboJPEG reads luma in whole chroma cells.
void repeat_luma_edges(AVFrame& frame, int subsampling) {
  const auto row = [&](std::ptrdiff_t y) { return frame.data[0] + y * frame.linesize[0]; };
  const int width = tjPlaneWidth(0, frame.width, subsampling);
  for (int y = 0; y < frame.height; ++y) std::fill(row(y) + frame.width, row(y) + width, row(y)[frame.width - 1]);
  for (int y = frame.height; y < tjPlaneHeight(0, frame.height, subsampling); ++y)
    std::copy_n(row(y - 1), width, row(y));
}

void write_pixel_aspect(std::string& file, AVRational aspect) {
  if (aspect.num <= 0) return;
  file.at(13) = 0;  // JFIF's densities have no unit.
  av_reduce(&aspect.num, &aspect.den, aspect.num, aspect.den, UINT16_MAX);
  AV_WB16(&file.at(14), aspect.num);
  AV_WB16(&file.at(16), aspect.den);
}

std::string encode_on_cpu(AVFrame& frame, int quality, const std::filesystem::path& name) {
  const int subsampling =
      static_cast<int>(std::ranges::find(formats_by_subsampling, without_implied_range(pixel_format_of(frame))) -
                       formats_by_subsampling.begin());
  repeat_luma_edges(frame, subsampling);
  const std::unique_ptr<void, decltype(&tjDestroy)> compressor(allocated(tjInitCompress()), tjDestroy);
  unsigned char* bytes = nullptr;
  unsigned long size = 0;
  const int result =
      tjCompressFromYUVPlanes(compressor.get(), const_cast<const unsigned char**>(frame.data), frame.width,
                              frame.linesize, frame.height, subsampling, &bytes, &size, quality, TJFLAG_ACCURATEDCT);
  const std::unique_ptr<unsigned char, decltype(&tjFree)> owner(bytes, tjFree);
  if (result != 0) throw Error(name.string() + ": cannot encode: " + tjGetErrorStr2(compressor.get()));
  return std::string(bytes_of(bytes, size));
}

}  // namespace

std::span<const AVPixelFormat> jpeg_pixel_formats() { return formats_by_subsampling; }

JpegCodec* gpu_jpeg_encoder(Gpu* gpu, AVPixelFormat format) {
  const bool is_common = is_named(av_get_pix_fmt_name(without_implied_range(format)), "gray,yuv420p,yuv422p,yuv444p");
  return gpu != nullptr && is_common ? gpu->jpeg() : nullptr;
}

std::string encode_jpeg(AVFrame& frame, int quality, JpegCodec* on_gpu, const std::filesystem::path& name) {
  std::string file =
      is_on_device(frame) ? on_gpu->encode(view_of(frame), quality) : encode_on_cpu(frame, quality, name);
  write_pixel_aspect(file, frame.sample_aspect_ratio);
  return file;
}

}  // namespace undistort
