#include "pipeline/stills/jpeg_layout.h"

#include <cstdint>

namespace undistort {
namespace {

enum JpegMarker : std::uint8_t {
  baseline_frame = 0xc0,
  huffman_tables = 0xc4,
  arithmetic_tables = 0xcc,
  last_frame_type = 0xcf,
  first_restart = 0xd0,
  start_of_image = 0xd8,
  end_of_image = 0xd9,
  start_of_scan = 0xda,
  quantisers = 0xdb,
  app0 = first_app_marker,
  app1 = 0xe1,
  app2 = 0xe2,
  app14 = 0xee,
  jpeg_ls_frame = 0xf7,
  comment = comment_marker,
  fill_byte = 0xff,
};

int byte_at(std::string_view bytes, std::size_t at) { return static_cast<std::uint8_t>(bytes[at]); }
int word_at(std::string_view bytes, std::size_t at) { return byte_at(bytes, at) << 8 | byte_at(bytes, at + 1); }

// The part of a segment that a decoder heeds, and that does not change from frame to frame.
std::string_view heeded_part(int marker, std::string_view body) {
  if (marker == app0) return body.substr(0, body.starts_with("JFIF") ? 12 : 5);
  const bool is_heeded = marker == app14 || (marker == app2 && body.starts_with("ICC_PROFILE")) ||
                         (marker == comment && body.starts_with("CS="));
  return is_heeded ? body : "";
}

// Lost sectors read back as one repeated byte.
bool has_blank_sector(std::string_view scan) {
  constexpr std::size_t length = 512;
  for (std::size_t at = 0; at + length <= scan.size(); at += length) {
    if (scan.substr(at, length - 1) == scan.substr(at + 1, length - 1)) return true;
  }
  return false;
}

}  // namespace

std::optional<JpegLayout> read_jpeg_layout(std::string_view file) {
  if (!file.starts_with("\xff\xd8")) return std::nullopt;
  JpegLayout layout;
  int components = 0;
  for (std::size_t at = 2; at + 4 <= file.size() && byte_at(file, at) == fill_byte;) {
    const int marker = byte_at(file, at + 1);
    if (marker == fill_byte) {
      ++at;
      continue;
    }
    const std::size_t length = word_at(file, at + 2);
    if (length < 2 || at + 2 + length > file.size()) break;
    const std::string_view body = file.substr(at + 4, length - 2);
    if (marker == app1 && body.starts_with("Exif") && layout.exif.empty()) layout.exif = file.substr(at, 2 + length);
    at += 2 + length;

    if (marker == start_of_scan) {
      if (components == 0 || body.empty()) break;
      layout.is_baseline &= byte_at(body, 0) == components;
      layout.scan_start = at;
      return layout;
    }
    const bool is_frame = marker >= baseline_frame && marker <= last_frame_type && marker != huffman_tables &&
                          marker != arithmetic_tables;
    if ((is_frame || marker == jpeg_ls_frame) && body.size() >= 6) {
      layout.is_lossless = marker % 4 == 3;  // The low bits give the process, and JPEG-LS's marker has them too.
      layout.is_arithmetic = is_frame && (marker & 8) != 0;
      layout.is_baseline = marker == baseline_frame && byte_at(body, 0) == 8;
      layout.size = {word_at(body, 3), word_at(body, 1)};
      components = byte_at(body, 5);
      layout.kind += body;
    }
    layout.has_quantisers |= marker == quantisers;
    layout.has_huffman_tables |= marker == huffman_tables;
    layout.kind += heeded_part(marker, body);
  }
  return std::nullopt;
}

JpegSegments read_jpeg_segments(std::string_view file) {
  JpegSegments found;
  for (std::size_t at = file.find('\xff', 2); at < file.size() - 1; at = file.find('\xff', at)) {
    const int marker = byte_at(file, ++at);
    if (marker == end_of_image) found.end = at + 1;
    if (marker == end_of_image || marker == start_of_image) break;
    // Within a scan, the byte is escaped or begins a restart marker.
    if (marker < baseline_frame || marker == fill_byte || (marker & ~7) == first_restart) continue;
    const std::size_t length = at + 2 < file.size() ? word_at(file, at + 1) : file.size();
    if (length < 2 || at + 1 + length > file.size()) break;
    found.segments.push_back({marker, file.substr(at + 3, length - 2)});
    at += 1 + length;
  }
  return found;
}

std::string_view intact_jpeg(std::string_view file, const JpegLayout& layout) {
  int restarts = 0;
  for (std::size_t at = file.find('\xff', layout.scan_start); at < file.size() - 1; at = file.find('\xff', at + 1)) {
    const int marker = byte_at(file, at + 1);
    if (marker == 0 || marker == fill_byte) continue;
    if (marker == end_of_image) {
      return has_blank_sector(file.substr(layout.scan_start, at - layout.scan_start)) ? "" : file.substr(0, at + 2);
    }
    if (marker != first_restart + restarts++ % 8) break;
  }
  return "";
}

}  // namespace undistort
