#include "pipeline/live/v4l2/device.h"

extern "C" {
#include <libavutil/imgutils.h>
}
#include <fcntl.h>
#include <spdlog/fmt/fmt.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "warp/error.h"

namespace undistort {
namespace {

constexpr DeviceFormat uncompressed(std::uint32_t fourcc, AVPixelFormat pixels) {
  return {fourcc, AV_CODEC_ID_RAWVIDEO, pixels};
}

constexpr std::array known_device_formats{
    uncompressed(V4L2_PIX_FMT_NV12, AV_PIX_FMT_NV12),
    uncompressed(V4L2_PIX_FMT_YUV420, AV_PIX_FMT_YUV420P),
    uncompressed(V4L2_PIX_FMT_YUYV, AV_PIX_FMT_YUYV422),
    uncompressed(V4L2_PIX_FMT_UYVY, AV_PIX_FMT_UYVY422),
    uncompressed(V4L2_PIX_FMT_RGB24, AV_PIX_FMT_RGB24),
    uncompressed(V4L2_PIX_FMT_BGR24, AV_PIX_FMT_BGR24),
    DeviceFormat{V4L2_PIX_FMT_MJPEG, AV_CODEC_ID_MJPEG, AV_PIX_FMT_NONE},
    DeviceFormat{V4L2_PIX_FMT_JPEG, AV_CODEC_ID_MJPEG, AV_PIX_FMT_NONE},
    DeviceFormat{V4L2_PIX_FMT_H264, AV_CODEC_ID_H264, AV_PIX_FMT_NONE},
    uncompressed(V4L2_PIX_FMT_GREY, AV_PIX_FMT_GRAY8),
    uncompressed(V4L2_PIX_FMT_Y16, AV_PIX_FMT_GRAY16LE),
};

}  // namespace

const char* DeviceFormat::name() const {
  return pixels != AV_PIX_FMT_NONE ? av_get_pix_fmt_name(pixels) : avcodec_get_name(codec);
}

std::span<const DeviceFormat> device_formats() { return known_device_formats; }

const DeviceFormat* find_device_format(std::uint32_t fourcc) {
  const auto* found = std::ranges::find(known_device_formats, fourcc, &DeviceFormat::fourcc);
  return found != known_device_formats.end() ? found : nullptr;
}

std::array<int, 4> device_pitches(const v4l2_pix_format& picture, AVPixelFormat pixels) {
  std::array<int, 4> pitches{};
  av_image_fill_linesizes(pitches.data(), pixels, static_cast<int>(picture.width));
  const std::int64_t tight = pitches[0];
  if (picture.bytesperline <= tight) return pitches;
  for (int& pitch : pitches) pitch = static_cast<int>(std::int64_t{pitch} * picture.bytesperline / tight);
  return pitches;
}

V4l2Device::V4l2Device(std::filesystem::path path, Role role)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC)) {
  if (descriptor_ < 0) fail("open");
  v4l2_capability abilities{};
  ask(VIDIOC_QUERYCAP, &abilities);
  title_ = reinterpret_cast<const char*>(abilities.card);
  const auto can = [&](std::uint32_t ability) { return (abilities.device_caps & ability) != 0; };
  if (role == Role::loopback && can(V4L2_CAP_VIDEO_OUTPUT)) {
    buffer_type_ = V4L2_BUF_TYPE_VIDEO_OUTPUT;
  } else if (role == Role::camera && can(V4L2_CAP_VIDEO_CAPTURE_MPLANE)) {
    buffer_type_ = V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE;
  } else if (role == Role::loopback || !can(V4L2_CAP_VIDEO_CAPTURE)) {
    close(descriptor_);
    throw UsageError(path_.string() + (role == Role::camera ? ": gives no video; see undistort live --list"
                                                            : ": takes no video; it is not a free loopback device"));
  }
}

V4l2Device::~V4l2Device() { close(descriptor_); }

bool V4l2Device::ask(unsigned long request, void* argument) const {
  while (ioctl(descriptor_, request, argument) != 0) {
    if (errno != EINTR) return false;
  }
  return true;
}

void V4l2Device::require(unsigned long request, void* argument, const char* action) const {
  if (!ask(request, argument)) fail(action);
}

void V4l2Device::fail(const char* action) const {
  const int error = errno;
  throw Error(fmt::format("{}: cannot {}: {}{}", path_.string(), action, std::generic_category().message(error),
                          error == EBUSY    ? "; another program is using it"
                          : error == EACCES ? "; join the group that owns it, which is usually video"
                                            : ""));
}

v4l2_pix_format V4l2Device::exchange_format(unsigned long request, const v4l2_pix_format& wanted) const {
  v4l2_format format{.type = buffer_type_};
  if (!lists_planes()) {
    format.fmt.pix = wanted;
    return ask(request, &format) ? format.fmt.pix : v4l2_pix_format{};
  }
  v4l2_pix_format_mplane& planar = format.fmt.pix_mp;
  planar = {.width = wanted.width, .height = wanted.height, .pixelformat = wanted.pixelformat, .field = wanted.field};
  if (!ask(request, &format)) return {};
  v4l2_pix_format granted{planar.width,
                          planar.height,
                          planar.pixelformat,
                          planar.field,
                          planar.plane_fmt[0].bytesperline,
                          planar.plane_fmt[0].sizeimage,
                          planar.colorspace};
  granted.ycbcr_enc = planar.ycbcr_enc;
  granted.quantization = planar.quantization;
  return granted;
}

}  // namespace undistort
