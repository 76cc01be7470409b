#include "warp/image.h"

#include <algorithm>
#include <cstring>
#include <new>

#include "warp/error.h"

namespace undistort {
namespace {

constexpr std::ptrdiff_t row_alignment = 64;

// Lays the planes one after another, each with the pitch that `pitch_for` gives for its index and a row's bytes.
// Returns the bytes.
template <class PitchFor>
std::size_t lay_out(FrameView& view, std::uint8_t* data, PitchFor pitch_for) {
  check_format(view.format);
  const PixelLayout& layout = *view.format.layout;
  std::ptrdiff_t bytes = 0;
  for (int p = 0; p < layout.plane_count(); ++p) {
    const Size extent = layout.plane_extent(p, view.format.size);
    view.planes[p] = {data != nullptr ? data + bytes : nullptr, pitch_for(p, extent.width)};
    bytes += view.planes[p].pitch * extent.height;
  }
  return bytes;
}

std::ptrdiff_t aligned_pitch(int /*plane*/, std::ptrdiff_t row) {
  return (row + row_alignment - 1) / row_alignment * row_alignment;
}

std::ptrdiff_t packed_pitch(int /*plane*/, std::ptrdiff_t row) { return row; }

}  // namespace

FrameFormat frame_format(std::string_view layout, Size size) {
  const PixelLayout& pixels = pixel_layout(layout);
  return {&pixels, size, pixels.model == ColorModel::yuv ? ColorRange::limited : ColorRange::full};
}

void check_frame_sides(Size size) {
  if (std::min(size.width, size.height) >= 1 && std::max(size.width, size.height) <= max_frame_side) return;
  throw UsageError("a frame is " + to_string(size) + ", but sides run from 1 to " + std::to_string(max_frame_side));
}

void check_format(const FrameFormat& format) {
  if (format.layout == nullptr) throw UsageError("a frame has no pixel layout");
  check_frame_sides(format.size);
}

Buffer allocate_host(std::size_t bytes) {
  if (bytes > PTRDIFF_MAX) throw std::bad_alloc();  // Rounding it up would wrap.
  constexpr std::align_val_t alignment{std::size_t{row_alignment}};
  auto* data = static_cast<std::uint8_t*>(::operator new(bytes, alignment));
  std::memset(data, 0, bytes);
  return {data, [](std::uint8_t* memory) { ::operator delete(memory, alignment); }};
}

std::size_t frame_bytes(const FrameFormat& format) {
  FrameView view{format};
  return lay_out(view, nullptr, aligned_pitch);
}

FrameView frame_at(std::uint8_t* data, const FrameFormat& format) {
  FrameView view{format};
  lay_out(view, data, aligned_pitch);
  return view;
}

std::size_t packed_frame_bytes(const FrameFormat& format) {
  FrameView view{format};
  return lay_out(view, nullptr, packed_pitch);
}

FrameView packed_frame_at(std::uint8_t* data, const FrameFormat& format) {
  FrameView view{format};
  lay_out(view, data, packed_pitch);
  return view;
}

FrameView image_view(void* data, Size size, std::string_view layout, std::ptrdiff_t pitch, Memory memory) {
  FrameView view{.format = frame_format(layout, size), .memory = memory};
  const PixelLayout& pixels = *view.format.layout;
  const auto bytes_of_two = [&](int plane) { return pixels.plane_extent(plane, {2, 2}).width; };
  lay_out(view, static_cast<std::uint8_t*>(data), [&](int plane, std::ptrdiff_t row) {
    return pitch != 0 ? pitch * bytes_of_two(plane) / bytes_of_two(0) : row;
  });
  return view;
}

ConstFrameView image_view(const void* data, Size size, std::string_view layout, std::ptrdiff_t pitch, Memory memory) {
  return image_view(const_cast<void*>(data), size, layout, pitch, memory);
}

Frame make_frame(const FrameFormat& format) {
  Buffer buffer = allocate_host(frame_bytes(format));
  const FrameView view = frame_at(buffer.get(), format);
  return {std::move(buffer), view};
}

void copy_frame(const ConstFrameView& from, const FrameView& to) {
  for (int p = 0; p < from.format.layout->plane_count(); ++p) {
    const Size extent = from.format.layout->plane_extent(p, from.format.size);
    for (int y = 0; y < extent.height; ++y) std::memcpy(to.planes[p].row(y), from.planes[p].row(y), extent.width);
  }
}

}  // namespace undistort
