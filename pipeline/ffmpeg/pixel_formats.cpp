#include "pipeline/ffmpeg/pixel_formats.h"

#include <algorithm>
#include <tuple>
#include <vector>

#include "pipeline/ffmpeg/compat.h"

namespace undistort {
namespace {

const AVPixFmtDescriptor& describe(AVPixelFormat format) { return *av_pix_fmt_desc_get(format); }

// A palette's transparency is one bit at best, so it does not count.
bool has_alpha(AVPixelFormat format) { return has_flag(format, AV_PIX_FMT_FLAG_ALPHA) && format != AV_PIX_FMT_PAL8; }

struct Loss {
  bool colour;
  bool alpha;
  int bits;
  int chroma_steps;
};

Loss measure_loss(AVPixelFormat from, AVPixelFormat to) {
  const bool coloured = color_model(from) != ColorModel::gray;
  const bool loses_float = has_flag(from, AV_PIX_FMT_FLAG_FLOAT) && !has_flag(to, AV_PIX_FMT_FLAG_FLOAT);
  const int chroma_steps = std::max(0, describe(to).log2_chroma_w - describe(from).log2_chroma_w) +
                           std::max(0, describe(to).log2_chroma_h - describe(from).log2_chroma_h);
  return {.colour = (coloured && color_model(to) == ColorModel::gray) || (to == AV_PIX_FMT_PAL8 && from != to),
          .alpha = has_alpha(from) && !has_alpha(to),
          .bits = std::max(0, (loses_float ? 32 : sample_depth(from)) - sample_depth(to)),
          .chroma_steps = coloured ? chroma_steps : 0};
}

ColorMatrix color_matrix(AVColorSpace space) {
  switch (space) {
    case AVCOL_SPC_BT709:
    case AVCOL_SPC_SMPTE240M:
      return ColorMatrix::bt709;
    case AVCOL_SPC_BT2020_NCL:
    case AVCOL_SPC_BT2020_CL:
      return ColorMatrix::bt2020;
    default:
      return ColorMatrix::bt601;
  }
}

ChromaSiting chroma_siting(AVChromaLocation location) {
  static_assert(AVCHROMA_LOC_BOTTOM - AVCHROMA_LOC_LEFT == static_cast<int>(ChromaSiting::bottom));
  if (location < AVCHROMA_LOC_LEFT || location > AVCHROMA_LOC_BOTTOM) return ChromaSiting::left;
  return static_cast<ChromaSiting>(location - AVCHROMA_LOC_LEFT);
}

}  // namespace

bool has_flag(AVPixelFormat format, std::uint64_t flags) { return (describe(format).flags & flags) != 0; }

int sample_depth(AVPixelFormat format) {
  const AVPixFmtDescriptor& about = describe(format);
  // A Bayer format's descriptor shares each sample's bits among the colours.
  if (has_flag(format, AV_PIX_FMT_FLAG_BAYER)) return av_get_bits_per_pixel(&about);
  return std::max(about.comp[0].depth, about.comp[1].depth);
}

ColorModel color_model(AVPixelFormat format) {
  if (has_flag(format, AV_PIX_FMT_FLAG_RGB | AV_PIX_FMT_FLAG_PAL) ||
      std::string_view(describe(format).name).starts_with("xyz")) {
    return ColorModel::rgb;
  }
  return describe(format).nb_components < 3 ? ColorModel::gray : ColorModel::yuv;
}

AVPixelFormat without_implied_range(AVPixelFormat format) {
  std::string name = describe(format).name;
  return name.starts_with("yuvj") ? av_get_pix_fmt(name.erase(3, 1).c_str()) : format;
}

// FFmpeg takes a name without "le" or "be" to mean the machine's byte order, as we do.
AVPixelFormat pixel_format_for(const PixelLayout& layout) { return av_get_pix_fmt(layout.name.c_str()); }

const PixelLayout* native_layout(AVPixelFormat format) {
  const AVPixelFormat plain = without_implied_range(format);
  std::string_view name = describe(plain).name;
  if (name.ends_with(AV_NE("be", "le"))) name.remove_suffix(2);
  return find_pixel_layout(name);
}

AVPixelFormat working_format(AVPixelFormat format) {
  if (native_layout(format) != nullptr) return format;
  const AVPixelFormat swapped = av_pix_fmt_swap_endianness(format);
  if (swapped != AV_PIX_FMT_NONE && native_layout(swapped) != nullptr) return swapped;
  std::vector<AVPixelFormat> choices;
  for (const PixelLayout& layout : pixel_layouts()) {
    const AVPixelFormat choice = pixel_format_for(layout);
    if (choice != AV_PIX_FMT_NONE && (layout.model != ColorModel::yuv || layout.plane_count() >= 3))
      choices.push_back(choice);
  }
  return nearest_format(format, choices);
}

std::string format_loss(AVPixelFormat from, AVPixelFormat to) {
  const Loss loss = measure_loss(from, to);
  if (loss.colour) return "colour";
  if (loss.alpha) return "alpha";
  if (loss.bits > 0) return "bit depth";
  return loss.chroma_steps > 0 ? "chroma resolution" : "";
}

AVPixelFormat nearest_format(AVPixelFormat from, std::span<const AVPixelFormat> choices) {
  return std::ranges::min(choices, {}, [&](AVPixelFormat to) {
    const Loss loss = measure_loss(from, to);
    return std::tuple(loss.colour, loss.alpha, loss.bits, loss.chroma_steps, color_model(to) != color_model(from),
                      has_alpha(to), sample_depth(to), av_get_padded_bits_per_pixel(&describe(to)), to != from,
                      to != without_implied_range(to));
  });
}

ColorRange color_range(const AVFrame& frame) {
  const AVPixelFormat format = pixel_format_of(frame);
  if (color_model(format) == ColorModel::rgb || has_flag(format, AV_PIX_FMT_FLAG_FLOAT) ||
      format != without_implied_range(format)) {
    return ColorRange::full;
  }
  const bool limited = color_model(format) == ColorModel::yuv ? frame.color_range != AVCOL_RANGE_JPEG
                                                              : frame.color_range == AVCOL_RANGE_MPEG;
  return limited ? ColorRange::limited : ColorRange::full;
}

FrameView view_of(const AVFrame& frame) {
  const AVPixelFormat format = pixel_format_of(frame);
  FrameView view{{.layout = native_layout(format == AV_PIX_FMT_PAL8 ? AV_PIX_FMT_GRAY8 : format),
                  .size = size_of(frame),
                  .range = color_range(frame),
                  .matrix = color_matrix(frame.colorspace),
                  .siting = chroma_siting(frame.chroma_location),
                  .interlaced = field_order(frame) != AV_FIELD_PROGRESSIVE}};
  for (int p = 0; p < view.format.layout->plane_count(); ++p) view.planes[p] = {frame.data[p], frame.linesize[p]};
  view.memory = is_on_device(frame) ? Memory::device : Memory::host;
  return view;
}

}  // namespace undistort
