#include "pipeline/stills/png_chunks.h"

extern "C" {
#include <libavutil/intreadwrite.h>
}
#include <isa-l/crc.h>

#include <algorithm>

namespace undistort {
namespace {

constexpr std::size_t chunk_frame_bytes = 12;  // Length, type and checksum.

// These two count in the file's own channels and bits.
bool depends_on_png_format(std::string_view type) { return type == "sBIT" || type == "bKGD"; }

std::string_view png_depth_and_channels(std::string_view file) {
  return file.substr(std::min<std::size_t>(24, file.size()), 2);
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

bool is_carried_png_chunk(std::string_view type) {
  constexpr std::string_view types = "tEXt zTXt iTXt gAMA cHRM sRGB cICP mDCV cLLI pHYs";
  return types.find(type) != types.npos || depends_on_png_format(type);
}

std::string carry_png_chunks(std::string_view source, std::string encoded) {
  const std::vector<std::string_view> inherited = png_chunks(source);
  const std::vector<std::string_view> own = png_chunks(encoded);
  if (inherited.empty() || own.empty()) return encoded;
  // A background colour must follow the palette, so a file with one goes without.
  const bool is_alike = png_depth_and_channels(source) == png_depth_and_channels(encoded);
  const auto fits = [&](std::string_view type) {
    return is_carried_png_chunk(type) && (!depends_on_png_format(type) || is_alike) &&
           (type != "bKGD" || encoded[25] != 3);
  };
  std::string file(png_signature);
  file.reserve(encoded.size());
  for (const std::string_view chunk : own) {
    if (!is_carried_png_chunk(png_chunk_type(chunk))) file += chunk;
    if (png_chunk_type(chunk) != "IHDR") continue;
    for (const std::string_view extra : inherited) {
      if (fits(png_chunk_type(extra))) file += extra;
    }
  }
  return file;
}

std::set<std::string> lost_png_chunks(std::string_view source, std::string_view output) {
  std::set<std::string> lost;
  bool has_profile = false;
  for (const std::string_view chunk : png_chunks(source)) {
    const std::string_view type = png_chunk_type(chunk);
    const std::string_view body = png_chunk_body(chunk);
    if (type == "sBIT" && !(is_png(output) && png_depth_and_channels(source) == png_depth_and_channels(output)))
      lost.insert("its count of significant bits (sBIT)");
    if (is_png(output)) continue;
    // Tags may be stored as text.
    if (type.ends_with("Xt") && !body.starts_with("XML:com.adobe.xmp") && !body.starts_with("Raw profile type"))
      lost.insert("its PNG text");
    // Other types are taken for sRGB, whose gamma PNG writes as 45455.
    const bool is_other_gamma = type == "gAMA" && body.size() == 4 && AV_RB32(body.data()) / 10 != 4545;
    if (is_other_gamma || type == "cICP") lost.insert("its gamma or colour space");
    has_profile |= type == "iCCP";
  }
  if (has_profile) lost.erase("its gamma or colour space");
  return lost;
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
