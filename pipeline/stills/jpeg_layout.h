#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "warp/size.h"

namespace undistort {

// What a JPEG file's segments say, up to its first scan.
struct JpegLayout {
  Size size;
  bool is_baseline = false;  // Sequential, 8 bits, Huffman codes, one scan.
  bool is_lossless = false;  // Lossless JPEG or JPEG-LS.
  bool is_arithmetic = false;
  bool has_quantisers = false;
  bool has_huffman_tables = false;  // Cameras leave out the standard ones.
  // The segments that decide the decoded frame's format and properties. Files that share them differ only in pixels.
  std::string kind;
  std::string_view exif;  // The first such segment, whole.
  std::size_t scan_start = 0;
};

// Nothing if the segments are not whole.
std::optional<JpegLayout> read_jpeg_layout(std::string_view file);

inline constexpr int first_app_marker = 0xe0;
inline constexpr int comment_marker = 0xfe;

struct JpegSegment {
  int marker;
  std::string_view body;
};
struct JpegSegments {
  std::vector<JpegSegment> segments;
  std::optional<std::size_t> end;  // Just after the end marker.
};
// All of the first picture, through every scan. Like a decoder, it passes over stray bytes. It reads JPEG-LS too.
JpegSegments read_jpeg_segments(std::string_view file);

// Whether a comment is one of those with which FFmpeg marks its files.
inline bool is_ffmpeg_comment(std::string_view text) {
  return text.starts_with("Lavc") || text.starts_with("CS=ITU601");
}

// The file up to its end marker. Empty if its scan is cut off, or has bytes that look overwritten.
std::string_view intact_jpeg(std::string_view file, const JpegLayout& layout);

}  // namespace undistort
