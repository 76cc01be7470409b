#include "pipeline/ffmpeg/frame_ring.h"

extern "C" {
#include <libavutil/imgutils.h>
}

#include <algorithm>
#include <array>
#include <tuple>

#include "warp/backend.h"
#include "warp/gpu.h"

namespace undistort {
namespace {

constexpr int ring_alignment = 64;
constexpr std::size_t plane_slack = 2 * ring_alignment;

void release_ring_buffer(void* holder, std::uint8_t* /*data*/) { delete static_cast<Buffer*>(holder); }

}  // namespace

AVBufferRef* FrameRing::take(std::size_t bytes, Gpu* gpu) const {
  Backend* backend = backend_;
  auto holder = std::make_unique<Buffer>(gpu != nullptr       ? gpu->allocate(bytes)
                                         : backend != nullptr ? backend->allocate(bytes)
                                                              : allocate_host(bytes));
  AVBufferRef* buffer = allocated(av_buffer_create(holder->get(), bytes, release_ring_buffer, holder.get(), 0));
  std::ignore = holder.release();
  return buffer;
}

PacketPtr FrameRing::allocate_packet(int bytes) const {
  PacketPtr packet = new_packet();
  packet->buf = take(bytes + plane_slack, nullptr);
  packet->data = packet->buf->data;
  packet->size = bytes;
  return packet;
}

void FrameRing::share(Backend& backend) {
  backend_ = &backend;
  is_shared_ = true;
}

FramePtr FrameRing::allocate(AVPixelFormat format, Size size, Gpu* gpu) const {
  FramePtr frame = new_frame();
  frame->format = format;
  frame->width = size.width;
  frame->height = size.height;
  // Some encoders read whole blocks past the last row.
  place(*frame, {size.width, FFALIGN(size.height, 32)}, gpu);
  return frame;
}

void FrameRing::fill(AVFrame& frame, Size padded) const {
  place(frame, padded, nullptr);
  if (is_shared_) std::fill_n(frame.buf[0]->data, frame.buf[0]->size, 0);
}

void FrameRing::place(AVFrame& frame, Size padded, Gpu* gpu) const {
  // Widening all planes together keeps the ratios between their pitches, on which decoders rely.
  const auto aligned = [](int pitch) { return pitch % ring_alignment == 0; };
  for (int width = padded.width;; width += width & -width) {
    if (av_image_fill_linesizes(frame.linesize, pixel_format_of(frame), width) < 0) throw std::bad_alloc();
    if (std::all_of(frame.linesize, frame.linesize + 4, aligned)) break;
  }
  const std::array<std::ptrdiff_t, 4> pitches{frame.linesize[0], frame.linesize[1], frame.linesize[2],
                                              frame.linesize[3]};
  std::array<std::size_t, 4> sizes{};
  if (av_image_fill_plane_sizes(sizes.data(), pixel_format_of(frame), padded.height, pitches.data()) < 0) {
    throw std::bad_alloc();
  }

  std::size_t bytes = 0;
  for (const std::size_t size : sizes) bytes += size > 0 ? size + plane_slack : 0;
  frame.buf[0] = take(bytes, gpu);
  std::uint8_t* next = frame.buf[0]->data;
  for (std::size_t p = 0; p < sizes.size() && sizes[p] > 0; ++p) {
    frame.data[p] = next;
    next += sizes[p] + plane_slack;
  }
  frame.extended_data = frame.data;
  set_on_device(frame, gpu != nullptr);
}

void copy_properties(const AVFrame& from, AVFrame& to) {
  const bool on_device = is_on_device(to);
  if (av_frame_copy_props(&to, &from) < 0) throw std::bad_alloc();
  set_on_device(to, on_device);
}

}  // namespace undistort
