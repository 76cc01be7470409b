#include "pipeline/live/v4l2/camera_input.h"

extern "C" {
#include <libavutil/imgutils.h>
}
#include <poll.h>
#include <sys/mman.h>

#include <algorithm>

#include "config/log.h"
#include "pipeline/capture/decoder.h"
#include "pipeline/capture/key_frames.h"
#include "pipeline/capture/source.h"
#include "pipeline/ffmpeg/pixel_formats.h"
#include "pipeline/live/v4l2/camera_modes.h"
#include "warp/error.h"
#include "warp/stopwatch.h"

namespace undistort {
namespace {

constexpr std::uint32_t driver_buffers = 8;
constexpr int camera_poll_ms = 50;

void describe_colors(const v4l2_pix_format& picture, AVCodecParameters& video) {
  const ColorModel model = color_model(static_cast<AVPixelFormat>(video.format));
  if (model == ColorModel::rgb) return;
  const std::uint32_t space = picture.colorspace;
  const std::uint32_t encoding = picture.ycbcr_enc != V4L2_YCBCR_ENC_DEFAULT
                                     ? picture.ycbcr_enc
                                     : std::uint32_t{V4L2_MAP_YCBCR_ENC_DEFAULT(space)};
  // Gray cameras use the whole range, whatever the default of their colour space is.
  const bool is_full = picture.quantization == V4L2_QUANTIZATION_DEFAULT
                           ? model == ColorModel::gray || space == V4L2_COLORSPACE_JPEG
                           : picture.quantization == V4L2_QUANTIZATION_FULL_RANGE;
  video.color_range = is_full ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
  if (model == ColorModel::gray) return;
  video.color_space = encoding == V4L2_YCBCR_ENC_709 || encoding == V4L2_YCBCR_ENC_XV709 ? AVCOL_SPC_BT709
                      : encoding == V4L2_YCBCR_ENC_BT2020                                ? AVCOL_SPC_BT2020_NCL
                                                                                         : AVCOL_SPC_SMPTE170M;
}

}  // namespace

// One of the driver's buffers, as either form of its calls describes it.
struct CameraInput::DriverBuffer {
  explicit DriverBuffer(const V4l2Device& device, std::uint32_t index = 0)
      : lists_planes(device.lists_planes()),
        header{.index = index, .type = device.buffer_type(), .memory = V4L2_MEMORY_MMAP} {
    if (!lists_planes) return;
    header.m.planes = &plane;
    header.length = 1;
  }
  DriverBuffer(const DriverBuffer&) = delete;
  DriverBuffer& operator=(const DriverBuffer&) = delete;

  std::uint32_t place() const { return lists_planes ? plane.m.mem_offset : header.m.offset; }
  std::uint32_t capacity() const { return lists_planes ? plane.length : header.length; }
  std::uint32_t begin() const { return plane.data_offset; }
  std::uint32_t end() const { return std::min(lists_planes ? plane.bytesused : header.bytesused, capacity()); }

  bool lists_planes;
  v4l2_plane plane{};
  v4l2_buffer header;
};

void CameraInput::Unmap::operator()(std::uint8_t* data) const noexcept { munmap(data, bytes); }

CameraInput::CameraInput(const InputSetup& setup)
    : setup_(setup), device_(setup.address.path(), V4l2Device::Role::camera) {
  const AVRational rate = set_mode();
  const Size size{static_cast<int>(picture_.width), static_cast<int>(picture_.height)};
  check_frame_size(size, device_.path());
  AVCodecParameters& video = streams_.add_video(format_->codec, format_->pixels, size, rate);
  if (format_->codec == AV_CODEC_ID_RAWVIDEO) describe_colors(picture_, video);
  if (picture_.field == V4L2_FIELD_INTERLACED || picture_.field == V4L2_FIELD_INTERLACED_TB)
    video.field_order = AV_FIELD_TT;
  if (picture_.field == V4L2_FIELD_INTERLACED_BT) video.field_order = AV_FIELD_BB;
  start_streaming();
  began_ = steady_seconds();
  logger().info("{}: {}, {} {} at {:.4g} fps", device_.path().string(), device_.title(), to_string(size),
                format_->name(), av_q2d(rate));
}

// Drivers change what they cannot do without saying so, which is why all is read back. Returns the rate.
AVRational CameraInput::set_mode() {
  const v4l2_pix_format current = device_.exchange_format(VIDIOC_G_FMT, {});
  const CameraWish wish{
      .size = setup_.size.value_or(Size{static_cast<int>(current.width), static_cast<int>(current.height)}),
      .takes_other_size = !setup_.settings.frame_size,
      .format = setup_.settings.input_format,
      .rate = requested_rate(setup_.settings)};
  const CameraMode mode = choose_mode(camera_modes(device_, wish.size), wish, device_.path());
  picture_ = device_.exchange_format(
      VIDIOC_S_FMT, {static_cast<std::uint32_t>(mode.size.width), static_cast<std::uint32_t>(mode.size.height),
                     mode.format->fourcc, V4L2_FIELD_NONE});
  if (picture_.width == 0) device_.fail("set its format");
  format_ = find_device_format(picture_.pixelformat);
  if (format_ == nullptr) throw Error(device_.path().string() + ": its driver changes to a format that cannot be read");

  const AVRational asked = wish.rate.value_or(mode.rate);
  v4l2_streamparm parameters{.type = device_.buffer_type()};
  v4l2_fract& period = parameters.parm.capture.timeperframe;
  period = {static_cast<std::uint32_t>(asked.den), static_cast<std::uint32_t>(asked.num)};
  if (asked.num > 0) device_.ask(VIDIOC_S_PARM, &parameters);
  if (!device_.ask(VIDIOC_G_PARM, &parameters) || period.numerator == 0 || period.denominator == 0) {
    return asked.num > 0 ? asked : AVRational{30, 1};
  }
  return av_mul_q({static_cast<int>(period.denominator), static_cast<int>(period.numerator)}, {1, 1});
}

void CameraInput::start_streaming() {
  v4l2_requestbuffers request{.count = driver_buffers, .type = device_.buffer_type(), .memory = V4L2_MEMORY_MMAP};
  device_.require(VIDIOC_REQBUFS, &request, "get buffers");
  for (std::uint32_t i = 0; i < request.count; ++i) {
    DriverBuffer buffer(device_, i);
    device_.require(VIDIOC_QUERYBUF, &buffer.header, "get buffers");
    void* data = mmap(nullptr, buffer.capacity(), PROT_READ, MAP_SHARED, device_.descriptor(), buffer.place());
    if (data == MAP_FAILED) device_.fail("map its buffers");
    mappings_.emplace_back(static_cast<std::uint8_t*>(data), Unmap{buffer.capacity()});
    device_.require(VIDIOC_QBUF, &buffer.header, "get buffers");
  }
  v4l2_buf_type type = device_.buffer_type();
  device_.require(VIDIOC_STREAMON, &type, "start");
}

// False if none is ready.
bool CameraInput::dequeue(DriverBuffer& buffer) const {
  if (device_.ask(VIDIOC_DQBUF, &buffer.header)) return true;
  if (errno != EAGAIN) device_.fail("read");
  return false;
}

// Null if the driver did not get the whole frame.
PacketPtr CameraInput::copy_out(const DriverBuffer& buffer) const {
  if ((buffer.header.flags & V4L2_BUF_FLAG_ERROR) != 0 || buffer.end() <= buffer.begin()) return nullptr;
  std::uint8_t* data = mappings_.at(buffer.header.index).get() + buffer.begin();
  const auto bytes = static_cast<int>(buffer.end() - buffer.begin());
  const AVCodecParameters& video = *streams_.video().codecpar;
  if (format_->codec != AV_CODEC_ID_RAWVIDEO) {
    PacketPtr packet = new_packet();
    check(av_new_packet(packet.get(), bytes), device_.path(), "read");
    std::copy_n(data, bytes, packet->data);
    return packet;
  }
  const std::array<int, 4> pitches = device_pitches(picture_, format_->pixels);
  std::array<std::uint8_t*, 4> planes{};
  if (bytes < av_image_fill_pointers(planes.data(), format_->pixels, video.height, data, pitches.data()))
    return nullptr;
  PacketPtr packet =
      setup_.ring.allocate_packet(av_image_get_buffer_size(format_->pixels, video.width, video.height, 1));
  av_image_copy_to_buffer(packet->data, packet->size, planes.data(), pitches.data(), format_->pixels, video.width,
                          video.height, 1);
  return packet;
}

PacketPtr CameraInput::read() {
  const double deadline = steady_seconds() + setup_.settings.network.timeout;
  while (steady_seconds() < deadline) {
    if (setup_.stop.stop_requested()) check(AVERROR_EXIT, device_.path(), "read");
    pollfd wanted{.fd = device_.descriptor(), .events = POLLIN};
    if (poll(&wanted, 1, camera_poll_ms) <= 0) continue;
    DriverBuffer buffer(device_);
    if (!dequeue(buffer)) {
      poll(nullptr, 0, 1);  // Some drivers are always ready.
      continue;
    }
    PacketPtr packet = copy_out(buffer);
    const v4l2_buffer header = buffer.header;
    device_.require(VIDIOC_QBUF, &buffer.header, "read");

    // A camera's first frames are often incomplete.
    if (next_number_) {
      setup_.counts.lost += std::max(0, static_cast<int>(header.sequence - *next_number_)) + (packet ? 0 : 1);
    }
    if (next_number_ || packet) next_number_ = header.sequence + 1;
    if (!packet) continue;
    const std::int64_t time = header.timestamp.tv_sec * std::int64_t{AV_TIME_BASE} + header.timestamp.tv_usec;
    if (time > 0) packet->pts = packet->dts = time;
    // Drivers do not mark H.264's key frames reliably.
    packet->flags = AV_PKT_FLAG_KEY;
    if (!is_whole_key_frame(*packet, *streams_.video().codecpar)) packet->flags = 0;
    return packet;
  }
  throw Error(
      fmt::format("{}: has sent no frame for {:g} s", device_.path().string(), setup_.settings.network.timeout));
}

void CameraInput::resume() {
  if (format_->codec == AV_CODEC_ID_H264) return;
  for (std::size_t i = 0; i < mappings_.size(); ++i) {
    DriverBuffer stale(device_);
    if (!device_.ask(VIDIOC_DQBUF, &stale.header) || !device_.ask(VIDIOC_QBUF, &stale.header)) break;
  }
  next_number_.reset();
}

}  // namespace undistort
