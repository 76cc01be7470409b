#include "pipeline/stills/misread_stills.h"

#include <algorithm>

#include "pipeline/stills/jpeg_layout.h"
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
  if (const std::optional<JpegLayout> jpeg = read_jpeg_layout(file); jpeg && jpeg->is_arithmetic) {
    throw Error(path.string() + ": is an arithmetic-coded JPEG file, which cannot be read; jpegtran converts it");
  }
  if ((codec == AV_CODEC_ID_TARGA && is_gray_tga_with_alpha(file)) ||
      (codec == AV_CODEC_ID_PNG && is_shallow_gray_png_with_alpha(file))) {
    throw Error(path.string() + ": has gray with alpha in a form that cannot be read; save it as an 8-bit PNG");
  }
}

}  // namespace undistort
