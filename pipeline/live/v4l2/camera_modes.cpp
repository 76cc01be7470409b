#include "pipeline/live/v4l2/camera_modes.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "warp/error.h"
#include "warp/view/reframing.h"

namespace undistort {
namespace {

Size size_from(std::uint32_t width, std::uint32_t height) {
  return {static_cast<int>(width), static_cast<int>(height)};
}

std::vector<Size> frame_sizes(const V4l2Device& camera, std::uint32_t fourcc, std::optional<Size> wanted) {
  std::vector<Size> sizes;
  v4l2_frmsizeenum entry{.pixel_format = fourcc};
  for (; camera.ask(VIDIOC_ENUM_FRAMESIZES, &entry) && entry.type == V4L2_FRMSIZE_TYPE_DISCRETE; ++entry.index) {
    sizes.push_back(size_from(entry.discrete.width, entry.discrete.height));
  }
  if (!sizes.empty()) return sizes;
  // The driver scales, or follows its input.
  for (const Size asked : {wanted.value_or(Size{max_frame_side, max_frame_side}), {max_frame_side, max_frame_side}}) {
    const v4l2_pix_format granted = camera.exchange_format(
        VIDIOC_TRY_FMT, {static_cast<std::uint32_t>(asked.width), static_cast<std::uint32_t>(asked.height), fourcc});
    const Size size = size_from(granted.width, granted.height);
    if (granted.pixelformat == fourcc && std::ranges::count(sizes, size) == 0) sizes.push_back(size);
  }
  return sizes;
}

std::vector<AVRational> frame_rates(const V4l2Device& camera, std::uint32_t fourcc, Size size) {
  std::vector<AVRational> rates;
  v4l2_frmivalenum entry{.pixel_format = fourcc,
                         .width = static_cast<std::uint32_t>(size.width),
                         .height = static_cast<std::uint32_t>(size.height)};
  for (; camera.ask(VIDIOC_ENUM_FRAMEINTERVALS, &entry); ++entry.index) {
    const v4l2_fract period = entry.type == V4L2_FRMIVAL_TYPE_DISCRETE ? entry.discrete : entry.stepwise.min;
    if (period.numerator > 0)
      rates.push_back({static_cast<int>(period.denominator), static_cast<int>(period.numerator)});
    if (entry.type != V4L2_FRMIVAL_TYPE_DISCRETE) break;
  }
  if (rates.empty()) rates.push_back({0, 1});
  return rates;
}

}  // namespace

std::vector<CameraMode> camera_modes(const V4l2Device& camera, std::optional<Size> wanted) {
  std::vector<CameraMode> modes;
  for (v4l2_fmtdesc entry{.type = camera.buffer_type()}; camera.ask(VIDIOC_ENUM_FMT, &entry); ++entry.index) {
    const DeviceFormat* format = find_device_format(entry.pixelformat);
    if (format == nullptr) continue;
    for (const Size size : frame_sizes(camera, format->fourcc, wanted)) {
      for (const AVRational rate : frame_rates(camera, format->fourcc, size)) modes.push_back({format, size, rate});
    }
  }
  return modes;
}

CameraMode choose_mode(std::vector<CameraMode> modes, const CameraWish& wish, const std::filesystem::path& camera) {
  const auto refuse_if_none = [&](const std::string& lack) {
    if (modes.empty()) throw UsageError(fmt::format("{}: has no {}; see undistort live --list", camera.string(), lack));
  };
  // A capture card or a loopback may have one later.
  if (modes.empty()) throw Error(camera.string() + ": offers no pixel format that can be read");
  std::erase_if(modes,
                [&](const CameraMode& mode) { return !wish.format.empty() && wish.format != mode.format->name(); });
  refuse_if_none("format called " + wish.format);
  std::erase_if(modes, [&](const CameraMode& mode) {
    return mode.size != wish.size && !(wish.takes_other_size && same_aspect(mode.size, wish.size));
  });
  refuse_if_none(fmt::format("mode of {}{}", to_string(wish.size),
                             wish.takes_other_size ? ", the calibration's size, nor one of that shape" : ""));

  return std::ranges::min(modes, {}, [&](const CameraMode& mode) {
    // 29.97 and 30 are the same rate for this purpose.
    const double rate = std::round(av_q2d(mode.rate));
    const double shortfall = wish.rate ? std::abs(rate - std::round(av_q2d(*wish.rate))) : -rate;
    const double rounding = wish.rate ? std::abs(av_q2d(mode.rate) - av_q2d(*wish.rate)) : -av_q2d(mode.rate);
    // How a camera makes a rounded size, such as 848x480, is a guess, so the exact shape comes first.
    const bool is_rounded = !same_aspect_to_a_pixel(mode.size, wish.size);
    return std::tuple(is_rounded, std::abs(std::log(1.0 * mode.size.width / wish.size.width)), shortfall, mode.format,
                      rounding);
  });
}

}  // namespace undistort
