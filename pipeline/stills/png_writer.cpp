#include "pipeline/stills/png_writer.h"

extern "C" {
#include <libavutil/imgutils.h>
#include <libavutil/intreadwrite.h>
}
#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <functional>

#include "pipeline/stills/png_chunks.h"
#include "warp/error.h"

namespace undistort {
namespace {

// Rows pass through in strips that fit the cache, each row as its difference from the one above.
void append_png_pixels(std::string& file, const AVFrame& frame) {
  constexpr std::size_t strip_bytes = 1 << 18;
  constexpr std::uint8_t up_filter = 2;
  const std::size_t row_bytes = av_image_get_linesize(pixel_format_of(frame), frame.width, 0);
  const std::vector<std::uint8_t> above_first(row_bytes);
  std::vector<std::uint8_t> strip(strip_bytes + 1 + row_bytes);
  std::vector<std::uint8_t> packed(strip_bytes);
  std::vector<std::uint8_t> tables(ISAL_DEF_LVL2_DEFAULT);
  const auto stream = std::make_unique<isal_zstream>();
  isal_deflate_init(stream.get());
  stream->level = 2;
  stream->level_buf = tables.data();
  stream->level_buf_size = tables.size();
  stream->gzip_flag = IGZIP_ZLIB;

  file.reserve(row_bytes * frame.height * 3 / 4);
  for (std::ptrdiff_t y = 0; stream->internal_state.state != ZSTATE_END;) {
    if (stream->avail_in == 0) {
      for (stream->next_in = strip.data(); y < frame.height && stream->avail_in < strip_bytes; ++y) {
        const std::uint8_t* row = frame.data[0] + y * frame.linesize[0];
        std::uint8_t* out = &strip[stream->avail_in];
        *out = up_filter;
        std::transform(row, row + row_bytes, y > 0 ? row - frame.linesize[0] : above_first.data(), out + 1,
                       std::minus<>());
        stream->avail_in += 1 + row_bytes;
      }
      stream->end_of_stream = y == frame.height;
    }
    stream->next_out = packed.data();
    stream->avail_out = packed.size();
    if (isal_deflate(stream.get()) != COMP_OK) throw Error("cannot compress a PNG file");
    const std::size_t size = packed.size() - stream->avail_out;
    if (size > 0) append_png_chunk(file, "IDAT", bytes_of(packed.data(), size));
  }
}

}  // namespace

std::string encode_png(const AVFrame& frame, std::string_view first_row) {
  std::string file(png_signature);
  for (const std::string_view chunk : png_chunks(first_row)) {
    const std::string_view type = png_chunk_type(chunk);
    if (type == "IEND") append_png_pixels(file, frame);
    if (type == "IHDR") {
      std::string header(png_chunk_body(chunk));
      AV_WB32(&header[4], frame.height);
      append_png_chunk(file, type, header);
    } else if (type != "IDAT") {
      file += chunk;
    }
  }
  return file;
}

}  // namespace undistort
