#include "pipeline/encode/picture_format.h"

extern "C" {
#include <libswscale/swscale.h>
}
#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <cmath>

#include "pipeline/ffmpeg/convert.h"
#include "pipeline/ffmpeg/pixel_formats.h"
#include "warp/error.h"

namespace undistort {
namespace {

bool is_writable_format(AVPixelFormat format) {
  const AVPixelFormat swapped = av_pix_fmt_swap_endianness(format);
  if (native_layout(format) != nullptr || (swapped != AV_PIX_FMT_NONE && native_layout(swapped) != nullptr))
    return true;
  return format == AV_PIX_FMT_PAL8 || (sws_isSupportedOutput(format) != 0 && !has_flag(format, AV_PIX_FMT_FLAG_FLOAT));
}

}  // namespace

void PictureFormat::label(AVFrame& frame) const {
  frame.color_range = range;
  frame.colorspace = matrix;
  frame.chroma_location = siting;
}

AVPixelFormat format_to_keep(const AVFrame& frame, Interpolation interpolation) {
  const AVPixelFormat format = pixel_format_of(frame);
  const bool has_few_levels = format == AV_PIX_FMT_PAL8 || has_flag(format, AV_PIX_FMT_FLAG_BITSTREAM);
  const bool keeps = is_writable_format(format) && (!has_few_levels || interpolation == Interpolation::nearest);
  return keeps ? format : working_format(frame);
}

AVPixelFormat requested_format(const EncodeSettings& settings) {
  if (settings.pixel_format.empty()) return AV_PIX_FMT_NONE;
  const AVPixelFormat format = av_get_pix_fmt(settings.pixel_format.c_str());
  if (format == AV_PIX_FMT_NONE || !is_writable_format(format)) {
    throw UsageError("--pix-fmt: '" + settings.pixel_format +
                     "' is not a pixel format that can be written; see ffmpeg -pix_fmts");
  }
  return format;
}

AVPixelFormat choose_pixel_format(AVPixelFormat wanted, std::span<const AVPixelFormat> choices,
                                  const EncodeSettings& settings, const std::string& subject) {
  const AVPixelFormat requested = requested_format(settings);
  if (requested != AV_PIX_FMT_NONE) wanted = requested;
  if (choices.empty()) return wanted;
  std::vector<AVPixelFormat> usable(choices.begin(), choices.end());
  std::erase_if(usable, [](AVPixelFormat format) { return !is_writable_format(format); });
  if (usable.empty()) throw UsageError(subject + " takes only frames in a device's memory");

  const AVPixelFormat nearest = nearest_format(wanted, usable);
  const bool is_same =
      without_implied_range(nearest) == without_implied_range(wanted) || av_pix_fmt_swap_endianness(nearest) == wanted;
  if (requested != AV_PIX_FMT_NONE && !is_same) {
    throw UsageError(fmt::format("{} does not take --pix-fmt {}; the nearest is {}", subject, settings.pixel_format,
                                 av_get_pix_fmt_name(nearest)));
  }
  if (const std::string loss = format_loss(wanted, nearest); !loss.empty()) {
    throw UsageError(fmt::format("{} cannot hold the {} of {}; --pix-fmt {} accepts the loss", subject, loss,
                                 av_get_pix_fmt_name(wanted), av_get_pix_fmt_name(nearest)));
  }
  return nearest;
}

AVRational output_pixel_aspect(AVRational source, const Correction& correction, bool is_inverse) {
  const auto agree = [](double a, double b) { return std::abs(std::log(a / b)) < 0.04; };
  const double before = correction.source_pixel_shape;
  const double after = correction.output_pixel_shape;
  if (agree(before, after) || !agree(before, source.num > 0 ? av_q2d(source) : 1)) return source;
  if (agree(after, 1)) return {1, 1};
  // A calibration's own view may stretch the picture a little, which is meant to show.
  return is_inverse ? av_d2q(after, 20) : source;
}

std::string matrix_doubt(const AVFrame& source) {
  const bool is_hd = source.width >= 1280 || source.height > 576;
  if (!is_hd || source.colorspace != AVCOL_SPC_UNSPECIFIED || color_model(pixel_format_of(source)) != ColorModel::yuv)
    return "";
  return "states no colour matrix, so BT.601 is assumed, as by FFmpeg and OpenCV; players take HD video for BT.709";
}

PictureFormat picture_format(const AVFrame& source, AVPixelFormat pixels, ColorRules rules) {
  const ColorModel from = color_model(pixel_format_of(source));
  const ColorModel to = color_model(pixels);
  if (rules == ColorRules::jpeg) return {pixels, AVCOL_RANGE_JPEG, AVCOL_SPC_BT470BG, AVCHROMA_LOC_CENTER};
  if (to == ColorModel::rgb) return {pixels, AVCOL_RANGE_JPEG, AVCOL_SPC_RGB};

  PictureFormat format{pixels, source.color_range, source.colorspace, source.chroma_location};
  if (from != to) {
    // A gray picture keeps its levels in YUV.
    const bool full = to == ColorModel::gray || (from == ColorModel::gray && color_range(source) == ColorRange::full);
    format.range = full ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
    if (from == ColorModel::rgb) format.matrix = rules == ColorRules::tagged ? AVCOL_SPC_BT709 : AVCOL_SPC_SMPTE170M;
  }
  if (format.matrix == AVCOL_SPC_RGB) format.matrix = AVCOL_SPC_UNSPECIFIED;
  const bool implies_full =
      pixels != without_implied_range(pixels) || (to == ColorModel::gray && rules == ColorRules::still);
  // Untagged gray is full range, but a video's readers assume the opposite unless they are told.
  if (implies_full || (from != ColorModel::rgb && color_range(source) == ColorRange::full))
    format.range = AVCOL_RANGE_JPEG;
  return format;
}

}  // namespace undistort
