#include "pipeline/ffmpeg/convert.h"

extern "C" {
#include <libavutil/imgutils.h>
#include <libswscale/swscale.h>
}

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <vector>

#include "pipeline/ffmpeg/palette.h"
#include "pipeline/ffmpeg/pixel_formats.h"
#include "warp/error.h"

namespace undistort {
namespace {

float float_from_half(std::uint32_t half) {
  const int exponent = static_cast<int>(half >> 10) & 31;
  const auto fraction = static_cast<float>(half & 1023);
  float size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 31) size = fraction == 0 ? std::numeric_limits<float>::infinity() : std::nanf("");
  return (half & 0x8000) != 0 ? -size : size;
}

// libswscale takes floats through 16-bit integers, which clips them to 0..1.
void widen_floats(const AVFrame& from, AVFrame& to) {
  const AVPixFmtDescriptor* about = av_pix_fmt_desc_get(pixel_format_of(from));
  const FrameView view = view_of(to);
  const PixelLayout& layout = *view.format.layout;
  std::vector<std::uint32_t> row(from.width);
  for (int c = 0; c < layout.component_count; ++c) {
    const int source = c < layout.color_count() ? (about->nb_components < 3 ? 0 : c) : about->nb_components - 1;
    const Component place = layout.components[c];
    for (int y = 0; y < from.height; ++y) {
      av_read_image_line2(row.data(), const_cast<const std::uint8_t**>(from.data), from.linesize, about, 0, y, source,
                          from.width, 0, sizeof(std::uint32_t));
      float* out = reinterpret_cast<float*>(view.planes[place.plane].row(y)) + place.offset;
      for (int x = 0; x < from.width; ++x) {
        out[x * place.step] = about->comp[0].depth == 16 ? float_from_half(row[x]) : std::bit_cast<float>(row[x]);
      }
    }
  }
}

// libswscale does not swap every format exactly.
template <class Sample>
void swap_bytes(const AVFrame& from, AVFrame& to, const PixelLayout& layout) {
  for (int p = 0; p < layout.plane_count(); ++p) {
    const Size extent = layout.plane_extent(p, size_of(from));
    for (std::ptrdiff_t y = 0; y < extent.height; ++y) {
      const auto* in = reinterpret_cast<const Sample*>(from.data[p] + y * from.linesize[p]);
      std::transform(in, in + extent.width / sizeof(Sample), reinterpret_cast<Sample*>(to.data[p] + y * to.linesize[p]),
                     [](Sample value) -> Sample {
                       return sizeof value == 2 ? __builtin_bswap16(value) : __builtin_bswap32(value);
                     });
    }
  }
}

}  // namespace

void FormatConverter::FreeScaler::operator()(SwsContext* scaler) const noexcept { sws_freeContext(scaler); }

FramePtr FormatConverter::convert(FramePtr frame, AVPixelFormat format) {
  const AVPixelFormat source = pixel_format_of(*frame);
  if (source == format) return frame;
  FramePtr result = ring_.allocate(format, size_of(*frame));
  copy_properties(*frame, *result);
  result->color_range = color_range(*frame) == ColorRange::full ? AVCOL_RANGE_JPEG : frame->color_range;

  if (av_pix_fmt_swap_endianness(source) == format && working_format(source) == working_format(format)) {
    const PixelLayout* layout = native_layout(source) != nullptr ? native_layout(source) : native_layout(format);
    if (layout != nullptr) {
      (layout->type == SampleType::u16 ? swap_bytes<std::uint16_t> : swap_bytes<std::uint32_t>)(*frame, *result,
                                                                                                *layout);
      return result;
    }
  }
  if (format == AV_PIX_FMT_PAL8) {
    quantise(view_of(*frame), *result);
  } else if (has_flag(source, AV_PIX_FMT_FLAG_FLOAT) && native_layout(format) != nullptr) {
    widen_floats(*frame, *result);
  } else {
    scale(*frame, *result);
  }
  return result;
}

FramePtr FormatConverter::to_working_format(FramePtr frame) {
  const AVPixelFormat format = working_format(*frame);
  return convert(std::move(frame), format);
}

void FormatConverter::scale(const AVFrame& from, AVFrame& to) {
  // Repeating chroma on the way in and averaging it on the way out, with no dither, makes the round trip exact.
  const bool thins_chroma = format_loss(pixel_format_of(from), pixel_format_of(to)) == "chroma resolution";
  const int flags =
      (thins_chroma ? SWS_AREA : SWS_POINT) | SWS_BITEXACT | SWS_ACCURATE_RND | SWS_FULL_CHR_H_INT | SWS_FULL_CHR_H_INP;
  // Without the implied range, libswscale leaves the levels alone.
  scaler_.reset(sws_getCachedContext(scaler_.release(), from.width, from.height,
                                     without_implied_range(pixel_format_of(from)), to.width, to.height,
                                     without_implied_range(pixel_format_of(to)), flags, nullptr, nullptr, nullptr));
  if (!scaler_ || sws_scale(scaler_.get(), from.data, from.linesize, 0, from.height, to.data, to.linesize) < 0) {
    throw Error(std::string("cannot convert ") + av_get_pix_fmt_name(pixel_format_of(from)) + " to " +
                av_get_pix_fmt_name(pixel_format_of(to)));
  }
}

AVPixelFormat working_format(const AVFrame& frame) {
  if (frame.format != AV_PIX_FMT_PAL8) return working_format(pixel_format_of(frame));
  return uses_transparency(frame) ? AV_PIX_FMT_RGBA : AV_PIX_FMT_RGB24;
}

}  // namespace undistort
