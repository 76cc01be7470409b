#include "pipeline/capture/joined_matroska.h"

#include <algorithm>
#include <bit>
#include <optional>

namespace undistort {
namespace {

constexpr std::string_view ebml_id = "\x1a\x45\xdf\xa3";

struct SegmentHeader {
  std::size_t at;
  std::size_t length;
  std::uint64_t content_size;
};

// `file` begins with an EBML header, which is a few tens of bytes.
std::optional<SegmentHeader> segment_header(std::string_view file) {
  constexpr std::string_view segment_id = "\x18\x53\x80\x67";
  const std::size_t at = file.substr(0, 128).find(segment_id);
  if (at == file.npos || file.size() < at + segment_id.size() + 8) return std::nullopt;
  // The leading zeros of a size count its further bytes.
  const auto* size = reinterpret_cast<const std::uint8_t*>(file.data() + at + segment_id.size());
  const int further = std::min(std::countl_zero(size[0]), 7);
  std::uint64_t content_size = size[0] & (0x7f >> further);
  for (int i = 1; i <= further; ++i) content_size = content_size << 8 | size[i];
  return SegmentHeader{at, segment_id.size() + 1 + further, content_size};
}

}  // namespace

void read_through_matroska_joins(const AVFormatContext& container, ByteStream& bytes) {
  if (!is_named(container.iformat->name, "matroska")) return;
  const std::optional<SegmentHeader> first = segment_header(bytes.bytes_at(0, 256));
  if (!first) return;
  const auto first_end = static_cast<std::int64_t>(first->at + first->length + first->content_size);
  bytes.edit_reads([first_end](std::int64_t position, std::span<std::uint8_t> data) {
    constexpr std::uint8_t void_id = 0xec;
    const std::string_view text = bytes_of(data.data(), data.size());
    for (std::size_t at = text.find(ebml_id, std::max<std::int64_t>(first_end - position, 0)); at != text.npos;
         at = text.find(ebml_id, at + 1)) {
      const std::optional<SegmentHeader> header = segment_header(text.substr(at));
      if (!header) continue;
      data[at + header->at] = void_id;
      data[at + header->at + 1] = static_cast<std::uint8_t>(0x80 | (header->length - 2));
    }
  });
}

}  // namespace undistort
