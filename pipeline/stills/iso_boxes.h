#pragma once

extern "C" {
#include <libavutil/intreadwrite.h>
}

#include <cstdint>
#include <string_view>
#include <vector>

namespace undistort {

// The unit of HEIF, JPEG 2000 and JPEG XL files: a length, a type of four letters and a body.
struct IsoBox {
  std::string_view type;
  std::string_view body;
  bool is_cut = false;  // It claims more bytes than there are.
};

// The boxes that follow each other from the start of `bytes`. They end before anything that has no such type.
inline std::vector<IsoBox> iso_boxes(std::string_view bytes) {
  const auto is_letter = [](char c) { return c >= ' ' && c <= '~'; };
  std::vector<IsoBox> boxes;
  while (bytes.size() >= 8 && is_letter(bytes[4]) && is_letter(bytes[5]) && is_letter(bytes[6])) {
    std::uint64_t length = AV_RB32(bytes.data());
    const std::size_t header = length == 1 && bytes.size() >= 16 ? 16 : 8;
    if (header == 16) length = AV_RB64(&bytes[8]);
    if (length == 0) length = bytes.size();  // It runs to the end.
    if (length < header) break;
    boxes.push_back({bytes.substr(4, 4), bytes.substr(header, length - header), length > bytes.size()});
    bytes.remove_prefix(header + boxes.back().body.size());
  }
  return boxes;
}

}  // namespace undistort
