#include "warp/image.h"

#include <cstring>
#include <new>

namespace undistort {
namespace {

constexpr std::size_t row_alignment = 64;

std::size_t aligned_pitch(Size extent) { return (extent.width + row_alignment - 1) / row_alignment * row_alignment; }

}  // namespace

Buffer allocate_host(std::size_t bytes) {
  constexpr std::align_val_t alignment{row_alignment};
  auto* data = static_cast<std::uint8_t*>(::operator new(bytes, alignment));
  std::memset(data, 0, bytes);
  return {data, [](std::uint8_t* memory) { ::operator delete(memory, alignment); }};
}

std::size_t frame_bytes(const FrameFormat& format) {
  std::size_t bytes = 0;
  for (int p = 0; p < format.layout->plane_count(); ++p) {
    const Size extent = format.layout->plane_extent(p, format.size);
    bytes += aligned_pitch(extent) * extent.height;
  }
  return bytes;
}

FrameView frame_at(std::uint8_t* data, const FrameFormat& format) {
  FrameView view{format};
  for (int p = 0; p < format.layout->plane_count(); ++p) {
    const Size extent = format.layout->plane_extent(p, format.size);
    view.planes[p] = {data, static_cast<std::ptrdiff_t>(aligned_pitch(extent))};
    data = view.planes[p].row(extent.height);
  }
  return view;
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
