#include "pipeline/stills/tiff_writer.h"

extern "C" {
#include <libavutil/opt.h>
}
#include <tiffio.h>

#include <algorithm>

#include "pipeline/stills/tiff_directory.h"
#include "warp/error.h"

namespace undistort {
namespace {

// What libtiff writes to, in place of a file.
struct TiffMemory {
  std::string bytes;
  std::size_t place = 0;

  static TiffMemory& of(thandle_t handle) { return *static_cast<TiffMemory*>(handle); }
  static tmsize_t read(thandle_t /*handle*/, void* /*data*/, tmsize_t /*size*/) { return 0; }
  static tmsize_t write(thandle_t handle, void* data, tmsize_t size) noexcept try {
    TiffMemory& self = of(handle);
    self.bytes.resize(std::max(self.bytes.size(), self.place + size));
    std::copy_n(static_cast<const char*>(data), size, &self.bytes[self.place]);
    self.place += size;
    return size;
  } catch (const std::bad_alloc&) {
    return -1;
  }
  static toff_t seek(thandle_t handle, toff_t offset, int origin) {
    TiffMemory& self = of(handle);
    return self.place = offset + (origin == SEEK_CUR ? self.place : origin == SEEK_END ? self.bytes.size() : 0);
  }
  static int close(thandle_t /*handle*/) { return 0; }
  static toff_t size(thandle_t handle) { return of(handle).bytes.size(); }
};

// FFmpeg numbers compressions as TIFF does, but may use deflate's obsolete number.
int tiff_compression(AVCodecContext& encoder) {
  std::int64_t value = 0;
  av_opt_get_int(encoder.priv_data, "compression_algo", 0, &value);
  return value == COMPRESSION_DEFLATE ? COMPRESSION_ADOBE_DEFLATE : static_cast<int>(value);
}

}  // namespace

std::string encode_float_tiff(const AVFrame& frame, AVCodecContext& encoder, std::string_view source_file,
                              const std::filesystem::path& name) {
  const TiffDirectory source(source_file);
  const bool has_alpha = frame.format == AV_PIX_FMT_GBRAPF32;
  const bool is_gray = frame.format == AV_PIX_FMT_GRAYF32 || (has_alpha && source.number(TIFFTAG_SAMPLESPERPIXEL) == 2);
  std::vector<int> planes = is_gray ? std::vector{0} : std::vector{2, 0, 1};
  if (has_alpha) planes.push_back(3);

  TiffMemory memory;
  const std::unique_ptr<TIFF, decltype(&TIFFClose)> file(
      allocated(TIFFClientOpen("", "wl", &memory, TiffMemory::read, TiffMemory::write, TiffMemory::seek,
                               TiffMemory::close, TiffMemory::size, nullptr, nullptr)),
      TIFFClose);
  for (const auto& [tag, value] : {std::pair{TIFFTAG_IMAGEWIDTH, frame.width},
                                   {TIFFTAG_IMAGELENGTH, frame.height},
                                   {TIFFTAG_BITSPERSAMPLE, 32},
                                   {TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_IEEEFP},
                                   {TIFFTAG_SAMPLESPERPIXEL, static_cast<int>(planes.size())},
                                   {TIFFTAG_PHOTOMETRIC, is_gray ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB},
                                   {TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG},
                                   {TIFFTAG_COMPRESSION, tiff_compression(encoder)},
                                   {TIFFTAG_ROWSPERSTRIP, std::min(frame.height, 16)},
                                   {TIFFTAG_RESOLUTIONUNIT, RESUNIT_INCH}}) {
    TIFFSetField(file.get(), tag, value);
  }
  TIFFSetField(file.get(), TIFFTAG_XRESOLUTION, 72.0);
  TIFFSetField(file.get(), TIFFTAG_YRESOLUTION,
               72 * (frame.sample_aspect_ratio.num > 0 ? av_q2d(frame.sample_aspect_ratio) : 1));
  // Floats are read as they are, whether alpha is multiplied in or not.
  const bool is_multiplied = source.number(TIFFTAG_SAMPLEFORMAT) == SAMPLEFORMAT_IEEEFP &&
                             source.number(TIFFTAG_EXTRASAMPLES) == EXTRASAMPLE_ASSOCALPHA;
  const std::uint16_t alpha = is_multiplied ? EXTRASAMPLE_ASSOCALPHA : EXTRASAMPLE_UNASSALPHA;
  if (has_alpha) TIFFSetField(file.get(), TIFFTAG_EXTRASAMPLES, 1, &alpha);

  std::vector<float> row(frame.width * planes.size());
  bool is_written = true;
  for (std::ptrdiff_t y = 0; y < frame.height && is_written; ++y) {
    for (std::size_t c = 0; c < planes.size(); ++c) {
      const auto* from = reinterpret_cast<const float*>(frame.data[planes[c]] + y * frame.linesize[planes[c]]);
      for (int x = 0; x < frame.width; ++x) row[x * planes.size() + c] = from[x];
    }
    is_written = TIFFWriteScanline(file.get(), row.data(), y, 0) >= 0;
  }
  if (!is_written || TIFFWriteDirectory(file.get()) == 0)
    throw Error(name.string() + ": cannot encode: memory is short, or the file would be over 4 GiB");
  return std::move(memory.bytes);
}

}  // namespace undistort
