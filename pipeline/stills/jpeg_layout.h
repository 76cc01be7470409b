#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "warp/size.h"

namespace undistort {

// What a JPEG file's segments say, up to its first scan.
struct JpegLayout {
  Size size;
  bool is_baseline = false;  // Sequential, 8 bits, Huffman codes, one scan.
  bool has_quantisers = false;
  bool has_huffman_tables = false;  // Cameras leave out the standard ones.
  // The segments that decide the decoded frame's format and properties. Files that share them differ only in pixels.
  std::string kind;
  std::string_view exif;  // The first such segment, whole.
  std::size_t scan_start = 0;
};

// Nothing if the segments are not whole.
std::optional<JpegLayout> read_jpeg_layout(std::string_view file);

// The file up to its end marker. Empty if its scan is cut off, or has bytes that look overwritten.
std::string_view intact_jpeg(std::string_view file, const JpegLayout& layout);

}  // namespace undistort
