#pragma once

#include <linux/videodev2.h>

#include <array>
#include <span>

#include "pipeline/ffmpeg/handles.h"

namespace undistort {

struct DeviceFormat {
  std::uint32_t fourcc;
  AVCodecID codec;
  AVPixelFormat pixels;  // AV_PIX_FMT_NONE if it is compressed.

  // FFmpeg's, of the pixel format or the codec.
  const char* name() const;
};

// All that can be read, best first: colour before gray, and then what costs least.
std::span<const DeviceFormat> device_formats();
// Null if it is none of them.
const DeviceFormat* find_device_format(std::uint32_t fourcc);

// The pitches of an uncompressed picture's planes, which follow each other.
std::array<int, 4> device_pitches(const v4l2_pix_format& picture, AVPixelFormat pixels);

// An open Video4Linux device. Failures throw Error.
class V4l2Device {
 public:
  enum class Role : bool { camera, loopback };

  // Throws UsageError if it is not that kind of device.
  V4l2Device(std::filesystem::path path, Role role);
  ~V4l2Device();
  V4l2Device(const V4l2Device&) = delete;
  V4l2Device& operator=(const V4l2Device&) = delete;

  const std::filesystem::path& path() const { return path_; }
  const std::string& title() const { return title_; }
  int descriptor() const { return descriptor_; }
  v4l2_buf_type buffer_type() const { return buffer_type_; }
  // Whether its calls take a list of planes. Only formats with one are used.
  bool lists_planes() const { return V4L2_TYPE_IS_MULTIPLANAR(buffer_type_); }

  // False, with errno set, if the driver refuses.
  bool ask(unsigned long request, void* argument) const;
  void require(unsigned long request, void* argument, const char* action) const;
  [[noreturn]] void fail(const char* action) const;
  // For VIDIOC_G_FMT, TRY_FMT and S_FMT. Returns what the driver made of it, whose width is 0 if it refused.
  v4l2_pix_format exchange_format(unsigned long request, const v4l2_pix_format& wanted) const;

 private:
  std::filesystem::path path_;
  std::string title_;
  int descriptor_;
  v4l2_buf_type buffer_type_ = V4L2_BUF_TYPE_VIDEO_CAPTURE;
};

}  // namespace undistort
