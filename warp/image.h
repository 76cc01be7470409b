#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "warp/pixel_layout.h"
#include "warp/size.h"

namespace undistort {

// At 8 bits, limited range puts black at 16 and white at 235. It applies to gray and YUV; RGB and float are always
// full.
enum class ColorRange : std::uint8_t { full, limited };
enum class ColorMatrix : std::uint8_t { bt601, bt709, bt2020 };
// Where a subsampled chroma sample lies among the luma samples that it covers.
enum class ChromaSiting : std::uint8_t { left, center, top_left, top, bottom_left, bottom };

struct FrameFormat {
  const PixelLayout* layout = nullptr;
  Size size{};  // 1 to max_frame_side each way.
  ColorRange range = ColorRange::full;
  ColorMatrix matrix = ColorMatrix::bt709;
  ChromaSiting siting = ChromaSiting::left;
  bool interlaced = false;  // Even and odd rows are separate pictures.
  bool operator==(const FrameFormat&) const = default;
};

// `layout` is a name such as "rgb24", "gray16" or "nv12". YUV is limited-range BT.709, and all else full range.
FrameFormat frame_format(std::string_view layout, Size size);
// These throw UsageError for a side that is not 1 to max_frame_side, or a missing layout.
void check_frame_sides(Size size);
void check_format(const FrameFormat& format);

template <class Byte>
struct BasicPlaneView {
  Byte* data = nullptr;
  std::ptrdiff_t pitch = 0;  // Bytes from one row to the next; negative for a bottom-up picture.
  Byte* row(int y) const { return data + y * pitch; }
};

enum class Memory : std::uint8_t { host, device };

// Borrows pixels. Pointers and pitches are multiples of the sample's size; no padding is needed.
template <class Byte>
struct BasicFrameView {
  FrameFormat format;
  std::array<BasicPlaneView<Byte>, 4> planes{};
  Memory memory = Memory::host;  // Only the CUDA backend takes device memory.

  operator BasicFrameView<const Byte>() const {
    BasicFrameView<const Byte> view{.format = format, .memory = memory};
    for (std::size_t p = 0; p < planes.size(); ++p) view.planes[p] = {planes[p].data, planes[p].pitch};
    return view;
  }
};

using PlaneView = BasicPlaneView<std::uint8_t>;
using ConstPlaneView = BasicPlaneView<const std::uint8_t>;
using FrameView = BasicFrameView<std::uint8_t>;
using ConstFrameView = BasicFrameView<const std::uint8_t>;

// Views, with frame_format(), of pixels whose planes follow each other. `pitch` is the first plane's, or 0 if rows have
// no padding.
FrameView image_view(void* data, Size size, std::string_view layout, std::ptrdiff_t pitch = 0,
                     Memory memory = Memory::host);
ConstFrameView image_view(const void* data, Size size, std::string_view layout, std::ptrdiff_t pitch = 0,
                          Memory memory = Memory::host);
// The same for a format, with no padding, and the bytes that it covers.
FrameView packed_frame_at(std::uint8_t* data, const FrameFormat& format);
std::size_t packed_frame_bytes(const FrameFormat& format);

// Frames of one format that lie a fixed number of bytes apart, as in a tensor.
struct FrameStack {
  int count = 1;
  std::ptrdiff_t source_stride = 0;
  std::ptrdiff_t output_stride = 0;
};

// The frame that lies this many bytes further on.
template <class Byte>
BasicFrameView<Byte> moved(BasicFrameView<Byte> frame, std::ptrdiff_t bytes) {
  for (BasicPlaneView<Byte>& plane : frame.planes) plane.data += plane.data != nullptr ? bytes : 0;
  return frame;
}

// Memory that lives until its last holder lets go, on any thread.
using Buffer = std::shared_ptr<std::uint8_t>;
// Zeroed, pageable and aligned to 64 bytes.
Buffer allocate_host(std::size_t bytes);

// The bytes that a frame needs with its planes one after another and its pitches rounded up to 64.
std::size_t frame_bytes(const FrameFormat& format);
// That arrangement, laid over `data`.
FrameView frame_at(std::uint8_t* data, const FrameFormat& format);

// A frame that owns its pixels. Copies share them.
struct Frame {
  Buffer buffer;
  FrameView view;
};
Frame make_frame(const FrameFormat& format);

// The formats must be the same.
void copy_frame(const ConstFrameView& from, const FrameView& to);

}  // namespace undistort
