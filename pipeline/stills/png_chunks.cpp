#include "pipeline/stills/png_chunks.h"

extern "C" {
#include <libavutil/crc.h>
#include <libavutil/intreadwrite.h>
}

#include <vector>

namespace undistort {
namespace {

constexpr std::string_view png_signature = "\x89PNG\r\n\x1a\n";
constexpr std::size_t chunk_frame_bytes = 12;  // Length, type and checksum.

// Whole chunks, as far as the file is sound; none if it is no PNG.
std::vector<std::string_view> chunks_of(std::string_view file) {
  std::vector<std::string_view> chunks;
  if (!is_png(file)) return chunks;
  file.remove_prefix(png_signature.size());
  while (file.size() >= chunk_frame_bytes && AV_RB32(file.data()) <= file.size() - chunk_frame_bytes) {
    chunks.push_back(file.substr(0, chunk_frame_bytes + AV_RB32(file.data())));
    file.remove_prefix(chunks.back().size());
  }
  return chunks;
}

std::string_view chunk_type(std::string_view chunk) { return chunk.substr(4, 4); }

bool is_carried(std::string_view chunk) {
  constexpr std::string_view types = "tEXt zTXt iTXt gAMA cHRM sRGB cICP mDCV cLLI pHYs";
  return types.find(chunk_type(chunk)) != types.npos;
}

}  // namespace

std::string carry_png_chunks(std::string_view source, std::string encoded) {
  const std::vector<std::string_view> inherited = chunks_of(source);
  const std::vector<std::string_view> own = chunks_of(encoded);
  if (inherited.empty() || own.empty()) return encoded;
  std::string file(png_signature);
  file.reserve(encoded.size());
  for (const std::string_view chunk : own) {
    if (!is_carried(chunk)) file += chunk;
    if (chunk_type(chunk) != "IHDR") continue;
    for (const std::string_view extra : inherited) {
      if (is_carried(extra)) file += extra;
    }
  }
  return file;
}

bool is_png(std::string_view file) { return file.starts_with(png_signature); }

void add_png_exif(std::string& file, std::string_view exif) {
  std::string chunk = std::string("sizeeXIf").append(exif).append("crc_");
  auto* bytes = reinterpret_cast<std::uint8_t*>(chunk.data());
  AV_WB32(bytes, exif.size());
  AV_WB32(bytes + 8 + exif.size(), ~av_crc(av_crc_get_table(AV_CRC_32_IEEE_LE), ~0U, bytes + 4, 4 + exif.size()));
  file.insert(png_signature.size() + chunks_of(file).front().size(), chunk);
}

std::string_view png_exif(std::string_view file) {
  for (const std::string_view chunk : chunks_of(file)) {
    if (chunk_type(chunk) == "eXIf") return chunk.substr(8, chunk.size() - chunk_frame_bytes);
  }
  return "";
}

}  // namespace undistort
