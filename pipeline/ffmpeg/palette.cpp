#include "pipeline/ffmpeg/palette.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <unordered_map>
#include <vector>

namespace undistort {
namespace {

using Argb = std::uint32_t;
constexpr Argb opaque_black = 0xff000000;

std::span<Argb> palette_of(const AVFrame& frame) { return {reinterpret_cast<Argb*>(frame.data[1]), AVPALETTE_COUNT}; }

Argb colour_at(const ConstFrameView& picture, int x, int y) {
  const PixelLayout& layout = *picture.format.layout;
  const auto sample = [&](int c) -> Argb {
    const Component place = layout.components[c];
    return picture.planes[place.plane].row(y)[place.offset + x * place.step];
  };
  if (layout.component_count == 4 && sample(3) < 128) return 0;
  return opaque_black | sample(0) << 16 | sample(1) << 8 | sample(2);
}

struct CountedColour {
  Argb colour;
  double count;
  double channel(int c) const { return (colour >> (8 * c)) & 255; }
};

// Colours that share a palette entry.
struct ColourBox {
  explicit ColourBox(std::span<CountedColour> members) : colours(members) {
    for (int c = 0; c < 4; ++c) {
      double count = 0;
      double sum = 0;
      double squares = 0;
      for (const CountedColour& member : colours) {
        count += member.count;
        sum += member.count * member.channel(c);
        squares += member.count * member.channel(c) * member.channel(c);
      }
      mean[c] = sum / count;
      const double spread = colours.size() > 1 ? squares - sum * mean[c] : 0;
      if (spread > error) std::tie(error, widest) = std::pair(spread, c);
    }
  }

  std::span<CountedColour> colours;
  std::array<double, 4> mean{};
  double error = 0;  // Along the widest channel.
  int widest = 0;
};

std::vector<ColourBox> cut_into_boxes(std::span<CountedColour> colours) {
  std::vector<ColourBox> boxes{ColourBox(colours)};
  while (boxes.size() < AVPALETTE_COUNT) {
    ColourBox& worst = *std::ranges::max_element(boxes, {}, &ColourBox::error);
    if (worst.error <= 0) break;
    const std::span<CountedColour> members = worst.colours;
    const auto upper = std::partition(members.begin(), members.end(), [&](const CountedColour& member) {
      return member.channel(worst.widest) < worst.mean[worst.widest];
    });
    if (upper == members.begin() || upper == members.end()) break;
    worst = ColourBox({members.begin(), upper});
    boxes.emplace_back(std::span(upper, members.end()));
  }
  return boxes;
}

}  // namespace

bool uses_transparency(const AVFrame& frame) {
  const std::span<const Argb> palette = palette_of(frame);
  for (std::ptrdiff_t y = 0; y < frame.height; ++y) {
    const std::uint8_t* row = frame.data[0] + y * frame.linesize[0];
    if (std::any_of(row, row + frame.width, [&](std::uint8_t index) { return palette[index] < opaque_black; }))
      return true;
  }
  return false;
}

std::uint8_t black_index(const AVFrame& frame) {
  const std::span<const Argb> palette = palette_of(frame);
  const auto found = std::ranges::find_if(palette, [](Argb colour) { return (colour & ~opaque_black) == 0; });
  return found == palette.end() ? 0 : found - palette.begin();
}

void quantise(const ConstFrameView& from, AVFrame& to) {
  std::unordered_map<Argb, int> table;  // Each colour's count, and later its index.
  for (int y = 0; y < to.height; ++y) {
    for (int x = 0; x < to.width; ++x) ++table[colour_at(from, x, y)];
  }
  std::vector<CountedColour> colours;
  colours.reserve(table.size());
  for (const auto& [colour, count] : table) colours.push_back({colour, static_cast<double>(count)});

  const std::span<Argb> palette = palette_of(to);
  std::ranges::fill(palette, opaque_black);
  int index = 0;
  for (const ColourBox& box : cut_into_boxes(colours)) {
    palette[index] = 0;
    for (int c = 0; c < 4; ++c) palette[index] |= static_cast<Argb>(std::lround(box.mean[c])) << (8 * c);
    for (const CountedColour& member : box.colours) table[member.colour] = index;
    ++index;
  }
  for (int y = 0; y < to.height; ++y) {
    for (int x = 0; x < to.width; ++x) to.data[0][y * to.linesize[0] + x] = table[colour_at(from, x, y)];
  }
}

}  // namespace undistort
