#include "pipeline/live/v4l2/loopback_sink.h"

extern "C" {
#include <libavutil/imgutils.h>
}
#include <poll.h>
#include <unistd.h>

#include <algorithm>

#include "config/log.h"
#include "pipeline/ffmpeg/pixel_formats.h"
#include "warp/error.h"

namespace undistort {

LoopbackSink::LoopbackSink(const OutputSetup& setup) : setup_(setup) {
  const AVPixelFormat requested = requested_format(setup.settings.encode);
  const auto known = std::ranges::find(device_formats(), requested, &DeviceFormat::pixels);
  if (requested != AV_PIX_FMT_NONE && known != device_formats().end()) stored_ = &*known;
  device_.emplace(setup.address.path(), V4l2Device::Role::loopback);
}

void LoopbackSink::prepare(const Shot& first) {
  // Programs that read cameras assume these, whatever they are told.
  const bool is_yuv = color_model(stored_->pixels) == ColorModel::yuv;
  format_ = {stored_->pixels, is_yuv ? AVCOL_RANGE_MPEG : AVCOL_RANGE_JPEG, AVCOL_SPC_SMPTE170M};
  open(first);
}

void LoopbackSink::open(const Shot& first) {
  if (device_ && !bytes_.empty()) return;
  if (!device_) device_.emplace(setup_.address.path(), V4l2Device::Role::loopback);
  const Size size = first.optics->output_size();
  v4l2_pix_format wanted{static_cast<std::uint32_t>(size.width), static_cast<std::uint32_t>(size.height),
                         stored_->fourcc, V4L2_FIELD_NONE};
  wanted.colorspace = V4L2_COLORSPACE_SRGB;
  picture_ = device_->exchange_format(VIDIOC_S_FMT, wanted);
  if (picture_.width == 0) device_->fail("set its format");
  if (picture_.width != wanted.width || picture_.height != wanted.height || picture_.pixelformat != stored_->fourcc) {
    throw UsageError(fmt::format("{}: takes {}x{}, and not {} {}; choose that --size, or close its readers",
                                 device_->path().string(), picture_.width, picture_.height, to_string(size),
                                 stored_->name()));
  }
  v4l2_streamparm parameters{.type = device_->buffer_type()};
  const AVRational rate = setup_.source.frame_rate;
  parameters.parm.output.timeperframe = {static_cast<std::uint32_t>(rate.den), static_cast<std::uint32_t>(rate.num)};
  device_->ask(VIDIOC_S_PARM, &parameters);

  std::array<std::uint8_t*, 4> planes{};
  bytes_.resize(av_image_fill_pointers(planes.data(), stored_->pixels, size.height, nullptr,
                                       device_pitches(picture_, stored_->pixels).data()));
}

void LoopbackSink::write(const Shot& /*shot*/, Picture picture) {
  const AVFrame& frame = *picture.frame;
  std::array<int, 4> pitches = device_pitches(picture_, stored_->pixels);
  std::array<std::uint8_t*, 4> planes{};
  av_image_fill_pointers(planes.data(), stored_->pixels, frame.height, bytes_.data(), pitches.data());
  av_image_copy(planes.data(), pitches.data(), const_cast<const std::uint8_t**>(frame.data), frame.linesize,
                stored_->pixels, frame.width, frame.height);
  // Each call is one frame.
  while (::write(device_->descriptor(), bytes_.data(), bytes_.size()) < 0) {
    if ((errno != EAGAIN && errno != EINTR) || setup_.unblock.stop_requested()) device_->fail("write");
    pollfd wanted{.fd = device_->descriptor(), .events = POLLOUT};
    poll(&wanted, 1, 50);
  }
}

}  // namespace undistort
