#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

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
  Size size;  // 1 to max_frame_side each way.
  ColorRange range = ColorRange::full;
  ColorMatrix matrix = ColorMatrix::bt709;
  ChromaSiting siting = ChromaSiting::left;
  bool interlaced = false;  // Even and odd rows are separate pictures.
  bool operator==(const FrameFormat&) const = default;
};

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
