#include "pipeline/stills/png_chunks.h"

extern "C" {
#include <libavutil/intreadwrite.h>
}
#include <isa-l/crc.h>

namespace undistort {
namespace {

constexpr std::size_t chunk_frame_bytes = 12;  // Length, type and checksum.

bool is_carried(std::string_view chunk) {
  constexpr std::string_view types = "tEXt zTXt iTXt gAMA cHRM sRGB cICP mDCV cLLI pHYs";
  return types.find(png_chunk_type(chunk)) != types.npos;
}

}  // namespace

std::vector<std::string_view> png_chunks(std::string_view file) {
  std::vector<std::string_view> chunks;
  if (!is_png(file)) return chunks;
  file.remove_prefix(png_signature.size());
  while (file.size() >= chunk_frame_bytes && AV_RB32(file.data()) <= file.size() - chunk_frame_bytes) {
    chunks.push_back(file.substr(0, chunk_frame_bytes + AV_RB32(file.data())));
    file.remove_prefix(chunks.back().size());
  }
  return chunks;
}

std::string_view png_chunk_type(std::string_view chunk) { return chunk.substr(4, 4); }

std::string_view png_chunk_body(std::string_view chunk) { return chunk.substr(8, chunk.size() - chunk_frame_bytes); }

void append_png_chunk(std::string& file, std::string_view type, std::string_view body) {
  const std::size_t start = file.size();
  file.append("size").append(type).append(body).append("crc_");
  AV_WB32(&file[start], body.size());
  AV_WB32(&file[file.size() - 4],
          crc32_gzip_refl(0, reinterpret_cast<std::uint8_t*>(&file[start + 4]), type.size() + body.size()));
}

std::string carry_png_chunks(std::string_view source, std::string encoded) {
  const std::vector<std::string_view> inherited = png_chunks(source);
  const std::vector<std::string_view> own = png_chunks(encoded);
  if (inherited.empty() || own.empty()) return encoded;
  std::string file(png_signature);
  file.reserve(encoded.size());
  for (const std::string_view chunk : own) {
    if (!is_carried(chunk)) file += chunk;
    if (png_chunk_type(chunk) != "IHDR") continue;
    for (const std::string_view extra : inherited) {
      if (is_carried(extra)) file += extra;
    }
  }
  return file;
}

bool is_png(std::string_view file) { return file.starts_with(png_signature); }

void add_png_exif(std::string& file, std::string_view exif) {
  std::string chunk;
  append_png_chunk(chunk, "eXIf", exif);
  file.insert(png_signature.size() + png_chunks(file).front().size(), chunk);
}

std::string_view png_exif(std::string_view file) {
  for (const std::string_view chunk : png_chunks(file)) {
    if (png_chunk_type(chunk) == "eXIf") return png_chunk_body(chunk);
  }
  return "";
}

}  // namespace undistort
