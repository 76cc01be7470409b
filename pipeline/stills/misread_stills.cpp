#include "pipeline/stills/misread_stills.h"

#include <algorithm>
#include <fstream>

#include "pipeline/stills/png_chunks.h"
#include "warp/error.h"

namespace undistort {
namespace {

bool is_animated_webp(std::string_view file) { return file.substr(8, 8) == "WEBPVP8X" && (file[20] & 2) != 0; }

bool is_gray_tga_with_alpha(std::string_view file) { return (file[2] & 7) == 3 && file[16] == 16; }

bool is_shallow_gray_png_with_alpha(std::string_view file) {
  const auto is_transparency = [](std::string_view chunk) { return png_chunk_type(chunk) == "tRNS"; };
  return file[24] < 8 && file[25] == 0 && std::ranges::any_of(png_chunks(file), is_transparency);
}

}  // namespace

void refuse_misread_still(const std::filesystem::path& path, AVCodecID codec, std::string_view file) {
  constexpr std::size_t header_bytes = 26;
  if (file.size() < header_bytes) return;
  if (codec == AV_CODEC_ID_WEBP && is_animated_webp(file)) {
    throw Error(path.string() + ": is an animated WebP file, which cannot be read");
  }
  if ((codec == AV_CODEC_ID_TARGA && is_gray_tga_with_alpha(file)) ||
      (codec == AV_CODEC_ID_PNG && is_shallow_gray_png_with_alpha(file))) {
    throw Error(path.string() + ": has gray with alpha in a form that cannot be read; save it as an 8-bit PNG");
  }
}

void refuse_rich_avif(const std::filesystem::path& path, const EncodeSettings& settings) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return;
  std::string boxes(1 << 16, '\0');
  std::ifstream(path, std::ios::binary).read(boxes.data(), std::ssize(boxes));
  if (boxes.compare(4, 8, "ftypavif") != 0) return;
  boxes.resize(std::min(boxes.find("mdat"), boxes.size()));
  const auto refuse = [&](std::initializer_list<const char*> names, const std::string& reason) {
    if (std::ranges::none_of(names, [&](const char* name) { return boxes.find(name) != boxes.npos; })) return;
    throw Error(path.string() + ": is an AVIF picture with " + reason);
  };
  refuse({"auxC", "grid"}, "alpha or tiles, which cannot be read; convert it to PNG");
  if (!settings.drop.contains(Extra::rotation)) {
    refuse({"irot", "imir"}, "a rotation, which cannot be kept; convert it to PNG, or use --drop rotation");
  }
  if (!settings.drop.contains(Extra::tags)) {
    refuse({"Exif", "rdf+xml", "colrprof", "colrrICC"},
           "tags or a colour profile, which cannot be kept; convert it to PNG, or use --drop tags");
  }
}

}  // namespace undistort
