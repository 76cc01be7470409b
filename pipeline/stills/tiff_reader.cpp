#include "pipeline/stills/tiff_reader.h"

extern "C" {
#include <libavutil/imgutils.h>
}
#include <spdlog/fmt/fmt.h>
#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "pipeline/stills/netpbm_levels.h"
#include "warp/error.h"

namespace undistort {
namespace {

int keep_first_message(TIFF* /*file*/, void* complaint, const char* /*module*/, const char* format, va_list arguments) {
  std::array<char, 200> text{};
  std::vsnprintf(text.data(), text.size(), format, arguments);
  if (auto& kept = *static_cast<std::string*>(complaint); kept.empty()) kept = text.data();
  return 1;
}

// To libjpeg, lost data is worth only a warning.
int keep_jpeg_warning(TIFF* file, void* complaint, const char* module, const char* format, va_list arguments) {
  const bool is_of_jpeg = module != nullptr && std::string_view(module) == "JPEGLib";
  return is_of_jpeg ? keep_first_message(file, complaint, module, format, arguments) : 1;
}

// An open file, whose first error becomes the complaint.
class TiffFile {
 public:
  TiffFile(const std::filesystem::path& path, std::string& complaint) {
    const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(allocated(TIFFOpenOptionsAlloc()),
                                                                                   TIFFOpenOptionsFree);
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep_first_message, &complaint);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), keep_jpeg_warning, &complaint);
    // Without "m" it is mapped, and a file that shrinks would end the process.
    handle_.reset(TIFFOpenExt(path.c_str(), "rm", options.get()));
  }

  TIFF* get() const { return handle_.get(); }

  template <class Value = std::uint16_t>
  Value field(std::uint32_t tag, Value fallback = {}) const {
    TIFFGetFieldDefaulted(get(), tag, &fallback);
    return fallback;
  }
  template <class Count, class Value>
  std::span<const Value> list(std::uint32_t tag) const {
    Count count = 0;
    const Value* values = nullptr;
    TIFFGetField(get(), tag, &count, &values);
    return {values, count};
  }
  Size size(std::uint32_t width_tag = TIFFTAG_IMAGEWIDTH, std::uint32_t height_tag = TIFFTAG_IMAGELENGTH) const {
    const auto side = [&](std::uint32_t tag) { return std::min<std::uint32_t>(field<std::uint32_t>(tag), INT_MAX); };
    return {static_cast<int>(side(width_tag)), static_cast<int>(side(height_tag))};
  }

 private:
  std::unique_ptr<TIFF, decltype(&TIFFClose)> handle_{nullptr, TIFFClose};
};

struct TiffSamples {
  explicit TiffSamples(const TiffFile& file)
      : bits(file.field(TIFFTAG_BITSPERSAMPLE)),
        channels(file.field(TIFFTAG_SAMPLESPERPIXEL)),
        planes(file.field(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? channels : 1),
        meaning(file.field<std::uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK)) {}

  bool has_palette() const { return meaning == PHOTOMETRIC_PALETTE; }
  bool is_bitmap() const { return bits == 1 && channels == 1 && !has_palette(); }
  // Whether they are gray, RGB or indices, which need no conversion of colours.
  bool are_plain() const { return has_palette() ? bits <= 8 && channels == 1 : meaning <= PHOTOMETRIC_RGB; }
  int maxval() const { return (1 << bits) - 1; }

  AVPixelFormat format() const {
    constexpr std::array narrow{AV_PIX_FMT_GRAY8, AV_PIX_FMT_YA8, AV_PIX_FMT_RGB24, AV_PIX_FMT_RGBA};
    constexpr std::array wide{AV_PIX_FMT_GRAY16, AV_PIX_FMT_YA16, AV_PIX_FMT_RGB48, AV_PIX_FMT_RGBA64};
    if (is_bitmap()) return meaning == PHOTOMETRIC_MINISWHITE ? AV_PIX_FMT_MONOWHITE : AV_PIX_FMT_MONOBLACK;
    return has_palette() ? AV_PIX_FMT_PAL8 : (bits <= 8 ? narrow : wide).at(channels - 1);
  }

  int bits;
  int channels;
  int planes;
  int meaning;
};

// Why no frame could hold the file, or "".
std::string tiff_objection(const TiffFile& file, const TiffSamples& samples) {
  if (TIFFIsBigTIFF(file.get()) != 0) return "is a BigTIFF file, whose tags could not be kept; save it as plain TIFF";
  if ((file.field<std::uint32_t>(TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) != 0 &&
      !file.list<std::uint16_t, std::uint64_t>(TIFFTAG_SUBIFD).empty()) {
    return "begins with a mere preview, as a camera's raw file does; develop it first";
  }
  const int kind = file.field(TIFFTAG_SAMPLEFORMAT);
  const std::string unusual = kind == SAMPLEFORMAT_INT      ? fmt::format("signed {}-bit", samples.bits)
                              : kind == SAMPLEFORMAT_IEEEFP ? fmt::format("{}-bit floating-point", samples.bits)
                              : kind > SAMPLEFORMAT_VOID    ? "complex"
                              : samples.bits > 16           ? fmt::format("{}-bit", samples.bits)
                                                            : "";
  if (!unusual.empty()) {
    return "has " + unusual +
           " samples, and a TIFF file can be read only with unsigned ones of up to 16 bits; save it as .exr or .pfm";
  }
  const bool is_convertible = samples.meaning == PHOTOMETRIC_SEPARATED || samples.meaning == PHOTOMETRIC_YCBCR;
  const bool needs_8_bits = !samples.are_plain() || file.field(TIFFTAG_COMPRESSION) == COMPRESSION_JPEG;
  if (!samples.are_plain() && !is_convertible) return "has Lab, raw or other unusual colours; save it as RGB";
  if (needs_8_bits && samples.bits != 8)
    return fmt::format("has {}-bit CMYK, YCbCr or JPEG, and only 8 bits of those can be read", samples.bits);
  if (samples.channels > 4) return fmt::format("has {} channels, and a picture may have 4; split it", samples.channels);
  return "";
}

// ImageJ's stacks and volumes have one directory. A later picture that is smaller, and not called a page, is a preview.
bool has_several_pages(const TiffFile& first, const std::filesystem::path& path) {
  const std::string_view about = first.field<const char*>(TIFFTAG_IMAGEDESCRIPTION, "");
  const bool is_stack =
      about.starts_with("ImageJ=") && about.find("\nimages=") != about.npos && about.find("\nimages=1\n") == about.npos;
  if (is_stack || first.field<std::uint32_t>(TIFFTAG_IMAGEDEPTH) > 1) return true;
  if (TIFFLastDirectory(first.get()) != 0) return false;
  const auto area = [](const TiffFile& file) { return 1.0 * file.size().width * file.size().height; };
  std::string ignored;
  const TiffFile later(path, ignored);
  while (later.get() != nullptr && TIFFReadDirectory(later.get()) != 0) {
    if (area(later) >= area(first) || later.field<std::uint32_t>(TIFFTAG_SUBFILETYPE) == FILETYPE_PAGE) return true;
  }
  return false;
}

// Samples of other sizes than 8 and 16 bits are packed, with the high bit first.
std::uint32_t tiff_sample(const std::uint8_t* row, std::size_t index, int bits) {
  if (bits == 8) return row[index];
  if (bits == 16) return reinterpret_cast<const std::uint16_t*>(row)[index];
  std::uint32_t value = 0;
  for (std::size_t bit = index * bits; bit < (index + 1) * bits; ++bit) {
    value = value << 1 | (row[bit / 8] >> (7 - bit % 8) & 1);
  }
  return value;
}

// Puts `count` pixels of one of the file's planes into a frame's row, from column `x` on.
template <class Sample>
void place_tiff_row(const std::uint8_t* from, int count, const TiffSamples& samples, int plane, Sample* row, int x) {
  if (samples.is_bitmap()) {
    std::memcpy(row + x / 8, from, (count + 7) / 8);
    return;
  }
  Sample* to = row + x * samples.channels + plane;
  const std::size_t values = count * samples.channels / samples.planes;
  if (samples.planes == 1 && samples.bits == 8 * sizeof(Sample)) {
    std::memcpy(to, from, values * sizeof(Sample));
    return;
  }
  for (std::size_t i = 0; i < values; ++i) to[i * samples.planes] = tiff_sample(from, i, samples.bits);
}

template <class Sample>
Sample* tiff_frame_row(const AVFrame& frame, std::ptrdiff_t y) {
  return reinterpret_cast<Sample*>(frame.data[0] + y * frame.linesize[0]);
}

// Strips are tiles as wide as the picture. What cannot be read is zero.
template <class Sample>
bool read_tiff_blocks(const TiffFile& file, const TiffSamples& samples, Size block, AVFrame& frame) {
  TIFF* tiff = file.get();
  const bool is_tiled = TIFFIsTiled(tiff) != 0;
  const std::ptrdiff_t pitch =
      (std::ptrdiff_t{block.width} * samples.bits * (samples.channels / samples.planes) + 7) / 8;
  std::vector<std::uint8_t> bytes(pitch * block.height);
  bool is_whole = true;
  std::uint32_t number = 0;
  for (int plane = 0; plane < samples.planes; ++plane) {
    for (int top = 0; top < frame.height; top += block.height) {
      for (int left = 0; left < frame.width; left += block.width) {
        std::ranges::fill(bytes, 0);
        const auto read = is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
        is_whole &= read(tiff, number++, bytes.data(), std::ssize(bytes)) >= 0;
        for (int y = 0; y < std::min(block.height, frame.height - top); ++y) {
          place_tiff_row(&bytes[y * pitch], std::min(block.width, frame.width - left), samples, plane,
                         tiff_frame_row<Sample>(frame, top + y), left);
        }
      }
    }
  }
  return is_whole;
}

// Our frames have black at zero, and colours that are not multiplied by alpha.
template <class Sample>
void normalise_tiff_colours(const TiffFile& file, const TiffSamples& samples, AVFrame& frame) {
  const auto extras = file.list<std::uint16_t, std::uint16_t>(TIFFTAG_EXTRASAMPLES);
  const bool has_alpha = samples.channels % 2 == 0;
  const bool is_multiplied = has_alpha && !extras.empty() && extras.back() == EXTRASAMPLE_ASSOCALPHA;
  const bool is_negative = samples.meaning == PHOTOMETRIC_MINISWHITE && !samples.is_bitmap();
  if (!is_multiplied && !is_negative) return;
  const std::uint32_t white = samples.maxval();
  for (int y = 0; y < frame.height; ++y) {
    Sample* pixel = tiff_frame_row<Sample>(frame, y);
    for (int x = 0; x < frame.width; ++x, pixel += samples.channels) {
      const std::uint32_t alpha = is_multiplied ? pixel[samples.channels - 1] : 0;
      for (Sample& value : std::span(pixel, samples.channels - has_alpha)) {
        if (alpha > 0) value = std::min(white, (value * white + alpha / 2) / alpha);
        if (is_negative) value = white - value;
      }
    }
  }
}

void read_tiff_palette(const TiffFile& file, const TiffSamples& samples, AVFrame& frame) {
  const std::span palette(reinterpret_cast<std::uint32_t*>(frame.data[1]), AVPALETTE_COUNT);
  std::ranges::fill(palette, 0xff000000);
  std::array<const std::uint16_t*, 3> map{};
  if (TIFFGetField(file.get(), TIFFTAG_COLORMAP, map.data(), &map[1], &map[2]) == 0) return;
  // Some writers put 8-bit colours into the 16-bit table.
  const auto is_deep = [&](const std::uint16_t* colours) {
    return std::ranges::max(std::span(colours, samples.maxval() + 1)) > UINT8_MAX;
  };
  const int shift = std::ranges::any_of(map, is_deep) ? 8 : 0;
  for (int i = 0; i <= samples.maxval(); ++i)
    palette[i] |= (map[0][i] >> shift) << 16 | (map[1][i] >> shift) << 8 | map[2][i] >> shift;
}

template <class Sample>
FramePtr read_plain_tiff(const TiffFile& file, const TiffSamples& samples, Size block, const FrameRing& ring,
                         Levels levels, std::string& complaint) {
  FramePtr frame = ring.allocate(samples.format(), file.size());
  if (!read_tiff_blocks<Sample>(file, samples, block, *frame) && complaint.empty()) complaint = "a part is missing";
  if (samples.has_palette()) {
    read_tiff_palette(file, samples, *frame);
    return frame;
  }
  normalise_tiff_colours<Sample>(file, samples, *frame);
  if (samples.bits % 8 != 0 && !samples.is_bitmap() && levels == Levels::stretched)
    stretch_levels(*frame, samples.maxval());
  return frame;
}

// CMYK and YCbCr, which the library converts to 8-bit RGB.
FramePtr read_converted_tiff(const TiffFile& file, const FrameRing& ring) {
  const Size size = file.size();
  std::vector<std::uint32_t> pixels(static_cast<std::size_t>(size.width) * size.height);
  // Asked for the file's own orientation, it leaves the pixels as they are stored.
  if (TIFFReadRGBAImageOriented(file.get(), size.width, size.height, pixels.data(), file.field(TIFFTAG_ORIENTATION)) ==
      0) {
    return nullptr;
  }
  FramePtr frame = ring.allocate(AV_PIX_FMT_RGB24, size);
  auto pixel = pixels.begin();
  for (int y = 0; y < size.height; ++y) {
    auto* to = tiff_frame_row<std::uint8_t>(*frame, y);
    for (int x = 0; x < size.width; ++x, ++pixel) {
      for (const std::uint8_t value : {TIFFGetR(*pixel), TIFFGetG(*pixel), TIFFGetB(*pixel)}) *to++ = value;
    }
  }
  return frame;
}

void describe_tiff_frame(const TiffFile& file, AVFrame& frame) {
  const auto across = file.field<float>(TIFFTAG_XRESOLUTION);
  const auto down = file.field<float>(TIFFTAG_YRESOLUTION);
  if (across > 0 && down > 0) frame.sample_aspect_ratio = av_d2q(down / across, UINT16_MAX);
  const auto profile = file.list<std::uint32_t, std::uint8_t>(TIFFTAG_ICCPROFILE);
  if (profile.empty()) return;
  std::ranges::copy(profile,
                    allocated(av_frame_new_side_data(&frame, AV_FRAME_DATA_ICC_PROFILE, profile.size()))->data);
}

}  // namespace

void read_tiff(const std::filesystem::path& path, const FrameRing& ring, Levels levels, DecodedStill& still) {
  const TiffFile file(path, still.complaint);
  if (file.get() == nullptr) return;
  still.complaint.clear();  // An odd tag that the library could pass over costs no picture.
  const int compression = file.field(TIFFTAG_COMPRESSION);
  const bool is_jpeg_yuv = compression == COMPRESSION_JPEG && file.field(TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_YCBCR;
  TiffSamples samples(file);
  if (is_jpeg_yuv && samples.planes == 1) {
    TIFFSetField(file.get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    samples.meaning = PHOTOMETRIC_RGB;
  }
  if (const std::string reason = tiff_objection(file, samples); !reason.empty())
    throw Error(path.string() + ": " + reason);
  const Size size = file.size();
  if (has_several_pages(file, path)) {
    throw Error(path.string() + ": has several pages, of which only the first could be read; split it into a sequence");
  }
  check_frame_size(size, path);
  const Size block =
      TIFFIsTiled(file.get()) != 0
          ? file.size(TIFFTAG_TILEWIDTH, TIFFTAG_TILELENGTH)
          : Size{size.width, std::min(size.height, file.size(TIFFTAG_IMAGEWIDTH, TIFFTAG_ROWSPERSTRIP).height)};
  check_frame_size(block, path);

  if (TIFFIsCODECConfigured(compression) == 0) {
    still.complaint = fmt::format("its compression, number {}, is unknown", compression);
  } else if (!samples.are_plain()) {
    still.frame = read_converted_tiff(file, ring);
  } else {
    const auto read = samples.bits <= 8 ? read_plain_tiff<std::uint8_t> : read_plain_tiff<std::uint16_t>;
    still.frame = read(file, samples, block, ring, levels, still.complaint);
  }
  if (still.frame) describe_tiff_frame(file, *still.frame);
  still.lossless = true;
}

}  // namespace undistort
