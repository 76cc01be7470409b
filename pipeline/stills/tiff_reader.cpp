#include "pipeline/stills/tiff_reader.h"

extern "C" {
#include <libavutil/imgutils.h>
}
#include <half.h>
#include <isa-l/igzip_lib.h>
#include <spdlog/fmt/fmt.h>
#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <span>

#include "pipeline/stills/netpbm_levels.h"
#include "pipeline/stills/tiff_directory.h"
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
        meaning(file.field<std::uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK)),
        are_floats(file.field(TIFFTAG_SAMPLEFORMAT) == SAMPLEFORMAT_IEEEFP) {}

  bool has_palette() const { return meaning == PHOTOMETRIC_PALETTE; }
  bool is_bitmap() const { return bits == 1 && channels == 1 && !has_palette(); }
  // Whether they are gray, RGB or indices, which need no conversion of colours.
  bool are_plain() const { return has_palette() ? bits <= 8 && channels == 1 : meaning <= PHOTOMETRIC_RGB; }
  int maxval() const { return (1 << bits) - 1; }

  AVPixelFormat format() const {
    constexpr std::array narrow{AV_PIX_FMT_GRAY8, AV_PIX_FMT_YA8, AV_PIX_FMT_RGB24, AV_PIX_FMT_RGBA};
    constexpr std::array wide{AV_PIX_FMT_GRAY16, AV_PIX_FMT_YA16, AV_PIX_FMT_RGB48, AV_PIX_FMT_RGBA64};
    constexpr std::array floats{AV_PIX_FMT_GRAYF32, AV_PIX_FMT_GBRAPF32, AV_PIX_FMT_GBRPF32, AV_PIX_FMT_GBRAPF32};
    if (are_floats) return floats.at(channels - 1);
    if (is_bitmap()) return meaning == PHOTOMETRIC_MINISWHITE ? AV_PIX_FMT_MONOWHITE : AV_PIX_FMT_MONOBLACK;
    return has_palette() ? AV_PIX_FMT_PAL8 : (bits <= 8 ? narrow : wide).at(channels - 1);
  }

  int bits;
  int channels;
  int planes;
  int meaning;
  bool are_floats;
};

// Why no frame could hold the file, or "".
std::string tiff_objection(const TiffFile& file, const TiffSamples& samples) {
  if ((file.field<std::uint32_t>(TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) != 0 &&
      !file.list<std::uint16_t, std::uint64_t>(TIFFTAG_SUBIFD).empty()) {
    return "begins with a mere preview, as a camera's raw file does; develop it first";
  }
  const int kind = file.field(TIFFTAG_SAMPLEFORMAT);
  const bool is_usual_float = samples.bits == 16 || samples.bits == 32 || samples.bits == 64;
  const std::string unusual = kind == SAMPLEFORMAT_INT   ? fmt::format("signed {}-bit", samples.bits)
                              : kind > SAMPLEFORMAT_VOID ? "complex"
                              : (samples.are_floats ? !is_usual_float : samples.bits > 16)
                                  ? fmt::format("{}-bit", samples.bits)
                                  : "";
  if (!unusual.empty())
    return "has " + unusual + " samples; save it with 32-bit floats, or unsigned integers of up to 16 bits";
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
    const auto kind = later.field<std::uint32_t>(TIFFTAG_SUBFILETYPE);
    if (kind == FILETYPE_PAGE || (area(later) >= area(first) && (kind & FILETYPE_MASK) == 0)) return true;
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

// Calls `place(bytes, pixels, plane, x, y)` for each row of each tile. Strips are tiles as wide as the picture. What
// cannot be read is zero.
template <class Place>
void read_tiff_blocks(const TiffFile& file, const TiffSamples& samples, Size block, std::string& complaint,
                      Place place) {
  const Size frame = file.size();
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
          place(&bytes[y * pitch], std::min(block.width, frame.width - left), plane, left, top + y);
        }
      }
    }
  }
  if (!is_whole && complaint.empty()) complaint = "a part is missing";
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
  read_tiff_blocks(file, samples, block, complaint, [&](const std::uint8_t* from, int count, int plane, int x, int y) {
    place_tiff_row(from, count, samples, plane, tiff_frame_row<Sample>(*frame, y), x);
  });
  if (samples.has_palette()) {
    read_tiff_palette(file, samples, *frame);
    return frame;
  }
  normalise_tiff_colours<Sample>(file, samples, *frame);
  if (samples.bits % 8 != 0 && !samples.is_bitmap() && levels == Levels::stretched)
    stretch_levels(*frame, samples.maxval());
  return frame;
}

// The values are taken as they are. No format of floats has gray with alpha, so that gray goes into all three colours.
template <class Stored>
void read_float_tiff(const TiffFile& file, const TiffSamples& samples, Size block, const FrameRing& ring,
                     DecodedStill& still) {
  const std::array planes = samples.channels > 2 ? std::array{2, 0, 1, 3} : std::array{0, 3, 0, 0};
  const int together = samples.channels / samples.planes;
  FramePtr frame = ring.allocate(samples.format(), file.size());
  bool is_exact = true;
  read_tiff_blocks(file, samples, block, still.complaint,
                   [&](const std::uint8_t* from, int count, int first, int x, std::ptrdiff_t y) {
                     for (int c = 0; c < together; ++c) {
                       const int plane = planes.at(first + c);
                       float* to = reinterpret_cast<float*>(frame->data[plane] + y * frame->linesize[plane]) + x;
                       for (int i = 0; i < count; ++i) {
                         const Stored value = reinterpret_cast<const Stored*>(from)[i * together + c];
                         to[i] = static_cast<float>(value);
                         is_exact &= to[i] == value || std::isnan(to[i]);
                       }
                     }
                   });
  if (samples.channels == 2) {
    for (const int plane : {1, 2})
      std::copy_n(frame->data[0], std::ptrdiff_t{frame->linesize[0]} * frame->height, frame->data[plane]);
  }
  if (!is_exact) still.extras.insert("the precision of its samples beyond 32-bit floats");
  still.frame = std::move(frame);
}

// Whether a zlib stream ends, within `most` bytes of output, with the right checksum.
bool is_whole_zlib_stream(std::string_view stream, std::int64_t most, inflate_state& state,
                          std::span<std::uint8_t> scratch) {
  isal_inflate_init(&state);
  state.crc_flag = ISAL_ZLIB;
  state.next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(stream.data()));
  state.avail_in = stream.size();
  for (state.avail_out = 0; state.avail_out == 0 && state.block_state != ISAL_BLOCK_FINISH && most > 0;
       most -= std::ssize(scratch)) {
    state.next_out = scratch.data();
    state.avail_out = scratch.size();
    if (isal_inflate(&state) != ISAL_DECOMP_OK) return false;
  }
  return state.block_state == ISAL_BLOCK_FINISH;
}

// libtiff stops as soon as it has a strip's pixels, and so never reaches deflate's checksum or LZW's end code.
std::string tiff_stream_flaw(const TiffFile& file, std::string_view content) {
  const int compression = file.field(TIFFTAG_COMPRESSION);
  const bool is_deflate = compression == COMPRESSION_ADOBE_DEFLATE || compression == COMPRESSION_DEFLATE;
  if ((!is_deflate && compression != COMPRESSION_LZW) || file.field(TIFFTAG_FILLORDER) != FILLORDER_MSB2LSB) return "";
  const bool is_tiled = TIFFIsTiled(file.get()) != 0;
  const auto state = std::make_unique<inflate_state>();
  std::vector<std::uint8_t> scratch(1 << 17);
  // Some writers pad the last strip.
  const std::int64_t most = 2 * (is_tiled ? TIFFTileSize(file.get()) : TIFFStripSize(file.get())) + (1 << 20);
  std::vector<std::string_view> blocks = TiffDirectory(content).blocks();
  blocks.resize(
      std::min<std::size_t>(blocks.size(), is_tiled ? TIFFNumberOfTiles(file.get()) : TIFFNumberOfStrips(file.get())));
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    // LZW never gives one code more than twice in a row. Padding may follow its end code, which libtiff then reaches.
    const std::string_view coded = blocks[i].substr(0, blocks[i].find_last_not_of('\0') + 1);
    if (is_deflate ? is_whole_zlib_stream(blocks[i], most, *state, scratch)
                   : coded.find(std::string(16, '\0')) == coded.npos)
      continue;
    return fmt::format("{} {} {}", is_tiled ? "tile" : "strip", i,
                       is_deflate ? "fails its checksum" : "has blank bytes");
  }
  return "";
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
  } else if (samples.are_floats) {
    const auto read = samples.bits == 16   ? read_float_tiff<half>
                      : samples.bits == 32 ? read_float_tiff<float>
                                           : read_float_tiff<double>;
    read(file, samples, block, ring, still);
  } else {
    const auto read = samples.bits <= 8 ? read_plain_tiff<std::uint8_t> : read_plain_tiff<std::uint16_t>;
    still.frame = read(file, samples, block, ring, levels, still.complaint);
  }
  if (still.complaint.empty()) still.complaint = tiff_stream_flaw(file, still.content);
  if (still.frame) describe_tiff_frame(file, *still.frame);
  still.lossless = true;
}

}  // namespace undistort
