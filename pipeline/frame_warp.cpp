#include "pipeline/frame_warp.h"

#include <algorithm>

#include "pipeline/ffmpeg/compat.h"
#include "pipeline/ffmpeg/cuda_device.h"
#include "pipeline/ffmpeg/palette.h"
#include "pipeline/ffmpeg/pixel_formats.h"

namespace undistort {
namespace {

// The engine fills with index 0. Flipping the same bits before and after makes that any index we like.
void flip_indices(const AVFrame& from, AVFrame& to, std::uint8_t bits) {
  for (std::ptrdiff_t y = 0; y < from.height; ++y) {
    const std::uint8_t* row = from.data[0] + y * from.linesize[0];
    std::transform(row, row + from.width, to.data[0] + y * to.linesize[0],
                   [bits](std::uint8_t index) { return index ^ bits; });
  }
}

}  // namespace

FrameWarp::FrameWarp(FramePtr source, const PictureFormat& format, Size output_size, Interpolation interpolation,
                     Undistorter& engine, const FrameRing& ring, FormatConverter& converter)
    : final_format_(format.pixels), source_(std::move(source)) {
  const bool warps_indices =
      source_->format == AV_PIX_FMT_PAL8 && final_format_ == AV_PIX_FMT_PAL8 && interpolation == Interpolation::nearest;
  if (!warps_indices) source_ = converter.to_working_format(std::move(source_));
  AVPixelFormat warped_format = working_format(final_format_);
  if (final_format_ == AV_PIX_FMT_PAL8) {
    warped_format = warps_indices                                                ? AV_PIX_FMT_PAL8
                    : has_flag(pixel_format_of(*source_), AV_PIX_FMT_FLAG_ALPHA) ? AV_PIX_FMT_RGBA
                                                                                 : AV_PIX_FMT_RGB24;
  }

  output_ = format.device_pool != nullptr
                ? pooled_device_frame(*format.device_pool)
                : ring.allocate(warped_format, output_size, format.on_device ? engine.backend().gpu() : nullptr);
  copy_properties(*source_, *output_);
  remove_stale_side_data(*output_);
  output_->pict_type = AV_PICTURE_TYPE_NONE;  // Encoders would obey the source's.
  output_->crop_left = output_->crop_right = output_->crop_top = output_->crop_bottom = 0;
  format.label(*output_);

  if (warps_indices) {
    std::copy_n(source_->data[1], AVPALETTE_SIZE, output_->data[1]);
    fill_index_ = black_index(*source_);
    FramePtr flipped = ring.allocate(AV_PIX_FMT_PAL8, size_of(*source_));
    copy_properties(*source_, *flipped);
    flip_indices(*source_, *flipped, fill_index_);
    source_ = std::move(flipped);
  }
  job_ = engine.submit(view_of(*source_), view_of(*output_), interpolation);
}

StageTimes FrameWarp::wait() {
  const StageTimes times = job_->wait();
  job_.reset();
  source_.reset();
  return times;
}

FramePtr FrameWarp::take(FormatConverter& converter) {
  if (fill_index_ != 0) flip_indices(*output_, *output_, fill_index_);
  return converter.convert(std::move(output_), final_format_);
}

}  // namespace undistort
