#include <half.h>
#include <tiffio.h>

#include <cmath>

#include "pipeline/still_file.h"
#include "pipeline/stills/tiff_directory.h"
#include "tests/pipeline/file_fixture.h"

namespace undistort::test {
namespace {

struct TiffCase {
  std::string name;
  int bits = 8;
  int channels = 1;
  int meaning = PHOTOMETRIC_MINISBLACK;
  int compression = COMPRESSION_NONE;
  bool is_tiled = false;
  bool is_planar = false;
  std::optional<std::uint16_t> extra;
  int sample_format = SAMPLEFORMAT_UINT;
  const char* mode = "w";
  std::function<void(TIFF*, int page)> add_tags;
};

// Smooth, so that JPEG keeps it, and different in each channel.
int tiff_value(const TiffCase& kind, int x, int y, int channel) {
  const std::int64_t top = (std::int64_t{1} << std::min(kind.bits, 16)) - 1;
  return static_cast<int>(top * (x + 2 * y + 60 * channel) / 580 + (kind.bits == 1 && x % 7 == 0 ? 1 : 0));
}

// Halves hold these exactly. Some are no numbers, as in a depth picture.
float tiff_float(int x, int y, int channel) {
  return x == y ? NAN : x == y + 1 ? INFINITY : static_cast<float>(x - 2 * y + 60 * channel) / 4;
}

class Tiffs : public FileFixture {
 protected:
  Tiffs() {
    settings.overwrite = true;
    settings.engine.sampling.interpolation = Interpolation::nearest;
  }

  void write_tiff(const TiffCase& kind, int pages = 1) const {
    const std::unique_ptr<TIFF, decltype(&TIFFClose)> file(TIFFOpen((path() / "in.tif").c_str(), kind.mode), TIFFClose);
    for (int page = 0; page < pages; ++page) {
      // Neither divides the picture.
      const Size block = kind.is_tiled ? Size{48, 32} : Size{160, 16};
      describe(file.get(), kind, block);
      if (kind.add_tags) kind.add_tags(file.get(), page);
      std::uint32_t number = 0;
      for (int plane = 0; plane < (kind.is_planar ? kind.channels : 1); ++plane) {
        for (int top = 0; top < 120; top += block.height) {
          for (int left = 0; left < 160; left += block.width) {
            const Size size{block.width, kind.is_tiled ? block.height : std::min(block.height, 120 - top)};
            std::string bytes = block_bytes(kind, left, top, size, plane);
            const auto put = kind.is_tiled ? TIFFWriteEncodedTile : TIFFWriteEncodedStrip;
            ASSERT_GT(put(file.get(), number++, bytes.data(), std::ssize(bytes)), 0);
          }
        }
      }
      TIFFWriteDirectory(file.get());
    }
  }

  std::vector<int> samples(const std::string& file, int channels, int bits) const {
    const std::array narrow{"gray", "ya8", "rgb24", "rgba"};
    const std::array wide{"gray16be", "ya16be", "rgb48be", "rgba64be"};
    const std::string bytes = pixels(file, (bits <= 8 ? narrow : wide).at(channels - 1));
    std::vector<int> values;
    for (std::size_t i = 0; i < bytes.size(); ++i) {
      values.push_back(static_cast<std::uint8_t>(bytes[i]));
      if (bits > 8) values.back() = values.back() << 8 | static_cast<std::uint8_t>(bytes[++i]);
    }
    return values;
  }

 private:
  static void describe(TIFF* file, const TiffCase& kind, Size block) {
    for (const auto& [tag, value] :
         {std::pair{TIFFTAG_IMAGEWIDTH, 160},
          {TIFFTAG_IMAGELENGTH, 120},
          {TIFFTAG_BITSPERSAMPLE, kind.bits},
          {TIFFTAG_SAMPLESPERPIXEL, kind.channels},
          {TIFFTAG_SAMPLEFORMAT, kind.sample_format},
          {TIFFTAG_PHOTOMETRIC, kind.meaning},
          {TIFFTAG_COMPRESSION, kind.compression},
          {TIFFTAG_PLANARCONFIG, kind.is_planar ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG},
          {kind.is_tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, block.height}}) {
      TIFFSetField(file, tag, value);
    }
    if (kind.is_tiled) TIFFSetField(file, TIFFTAG_TILEWIDTH, block.width);
    if (kind.extra) TIFFSetField(file, TIFFTAG_EXTRASAMPLES, 1, &*kind.extra);
    if (kind.compression == COMPRESSION_JPEG) {
      TIFFSetField(file, TIFFTAG_JPEGQUALITY, 100);
      TIFFSetField(file, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    }
    if (kind.meaning != PHOTOMETRIC_PALETTE) return;
    std::vector<std::uint16_t> ramp(1 << kind.bits);
    std::ranges::generate(ramp, [index = 0]() mutable { return 257 * index++; });
    TIFFSetField(file, TIFFTAG_COLORMAP, ramp.data(), ramp.data(), ramp.data());
  }

  static std::string block_bytes(const TiffCase& kind, int left, int top, Size size, int plane) {
    const int channels = kind.is_planar ? 1 : kind.channels;
    std::string bytes(size.width * size.height * channels * kind.bits / 8, '\0');
    for (int i = 0; i < size.width * size.height * channels; ++i) {
      const int x = std::min(left + i / channels % size.width, 159);
      const int y = std::min(top + i / channels / size.width, 119);
      const int value = tiff_value(kind, x, y, plane + i % channels);
      if (kind.sample_format == SAMPLEFORMAT_IEEEFP) {
        const float single = tiff_float(x, y, plane + i % channels);
        const half narrow = single;
        const double wide = single;
        const std::map<int, const void*> forms{{16, &narrow}, {32, &single}, {64, &wide}};
        std::memcpy(&bytes[std::size_t{1} * i * kind.bits / 8], forms.at(kind.bits), kind.bits / 8);
        continue;
      }
      if (kind.bits >= 16) {
        std::memcpy(&bytes[std::size_t{1} * i * kind.bits / 8], &value, 2);
        continue;
      }
      for (int bit = 0; bit < kind.bits; ++bit) {
        const int place = (i + 1) * kind.bits - 1 - bit;
        bytes[place / 8] = static_cast<char>(bytes[place / 8] | (value >> bit & 1) << (7 - place % 8));
      }
    }
    return bytes;
  }
};

class TiffLayouts : public Tiffs, public testing::WithParamInterface<TiffCase> {};

TEST_P(TiffLayouts, EveryValueIsKept) {
  const TiffCase& kind = GetParam();
  write_tiff(kind);
  correct("in.tif", "out.png");
  const int channels = kind.meaning == PHOTOMETRIC_PALETTE ? 3 : kind.channels;
  const std::vector<int> got = samples("out.png", channels, kind.bits);
  ASSERT_EQ(std::ssize(got), 160 * 120 * channels);
  int worst = 0;
  for (int i = 0; i < std::ssize(got); ++i) {
    int expected = tiff_value(kind, i / channels % 160, i / channels / 160, i % kind.channels);
    if (kind.meaning == PHOTOMETRIC_MINISWHITE) expected = (1 << kind.bits) - 1 - expected;
    worst = std::max(worst, std::abs(got[i] - (kind.bits == 1 ? 255 * expected : expected)));
  }
  EXPECT_LE(worst, kind.compression == COMPRESSION_JPEG ? 4 : 0);
}

INSTANTIATE_TEST_SUITE_P(
    All, TiffLayouts,
    testing::ValuesIn(std::vector<TiffCase>{
        {.name = "strips"},
        {.name = "tiles", .is_tiled = true},
        {.name = "big", .compression = COMPRESSION_ADOBE_DEFLATE, .mode = "w8b"},
        {.name = "rgb_lzw_tiles",
         .channels = 3,
         .meaning = PHOTOMETRIC_RGB,
         .compression = COMPRESSION_LZW,
         .is_tiled = true},
        {.name = "planar_16_bit",
         .bits = 16,
         .channels = 3,
         .meaning = PHOTOMETRIC_RGB,
         .is_tiled = true,
         .is_planar = true},
        {.name = "big_endian_deflate", .bits = 16, .compression = COMPRESSION_ADOBE_DEFLATE, .mode = "wb"},
        {.name = "gray_jpeg", .compression = COMPRESSION_JPEG},
        {.name = "colour_jpeg", .channels = 3, .meaning = PHOTOMETRIC_YCBCR, .compression = COMPRESSION_JPEG},
        {.name = "packed_12_bit", .bits = 12},
        {.name = "white_at_zero", .bits = 16, .meaning = PHOTOMETRIC_MINISWHITE},
        {.name = "fax", .bits = 1, .meaning = PHOTOMETRIC_MINISWHITE, .compression = COMPRESSION_CCITTFAX4},
        {.name = "bitmap_tiles", .bits = 1, .is_tiled = true},
        {.name = "palette_4_bit", .bits = 4, .meaning = PHOTOMETRIC_PALETTE},
        {.name = "gray_alpha", .channels = 2, .extra = EXTRASAMPLE_UNASSALPHA},
        {.name = "rgba", .channels = 4, .meaning = PHOTOMETRIC_RGB, .extra = EXTRASAMPLE_UNASSALPHA}}),
    case_name);

TEST_F(Tiffs, FloatsKeepEveryValue) {
  for (TiffCase kind : std::vector<TiffCase>{
           {.bits = 32},
           {.bits = 16, .compression = COMPRESSION_LZW, .mode = "wb"},
           {.bits = 64, .mode = "w8"},
           {.bits = 32, .channels = 2, .extra = EXTRASAMPLE_UNSPECIFIED},
           {.bits = 32, .channels = 3, .meaning = PHOTOMETRIC_RGB, .is_tiled = true, .is_planar = true},
           {.bits = 32, .channels = 4, .meaning = PHOTOMETRIC_RGB, .extra = EXTRASAMPLE_ASSOCALPHA}}) {
    SCOPED_TRACE(fmt::format("{} channels of {} bits", kind.channels, kind.bits));
    kind.sample_format = SAMPLEFORMAT_IEEEFP;
    write_tiff(kind);
    EXPECT_THAT(attempt("in.tif", "out.tif").omissions, IsEmpty());
    const std::unique_ptr<TIFF, decltype(&TIFFClose)> file(TIFFOpen((path() / "out.tif").c_str(), "r"), TIFFClose);
    std::vector<float> row(160 * kind.channels);
    ASSERT_EQ(TIFFScanlineSize(file.get()), 4 * std::ssize(row));
    int wrong = 0;
    for (int y = 0; y < 120; ++y) {
      ASSERT_EQ(TIFFReadScanline(file.get(), row.data(), y), 1);
      for (int i = 0; i < std::ssize(row); ++i) {
        const float expected = tiff_float(i / kind.channels, y, i % kind.channels);
        wrong += (std::isnan(expected) ? std::isnan(row[i]) : row[i] == expected) ? 0 : 1;
      }
    }
    EXPECT_EQ(wrong, 0);
    EXPECT_EQ(TiffDirectory(file_content(path() / "out.tif")).number(TIFFTAG_EXTRASAMPLES), kind.extra.value_or(0));
  }
}

TEST_F(Tiffs, ABigTiffStaysOneAndKeepsItsTags) {
  write_tiff({});
  tool(
      "exiftool -q -overwrite_original -n -Make=Acme -Orientation=3 -FocalLength=20 -GPSLatitude=12.5 -XMP:Title=Pier "
      "in.tif");
  write("big.tif", as_big_tiff(file_content(path() / "in.tif")));
  EXPECT_THAT(attempt("big.tif", "out.tif").omissions, IsEmpty());
  // By way of a PNG file, since ExifTool misreads a BigTIFF file's GPS tags.
  correct("out.tif", "out.png");
  EXPECT_EQ(tool("exiftool -n -T -Make -Orientation -FocalLength -GPSLatitude -Title out.png"),
            "Acme\t3\t20\t12.5\tPier\n");
  EXPECT_EQ(tool("exiftool -n -T -FileType -FocalLength out.tif"), "BTF\t20\n");
  const Frame picture = read_still(path() / "out.tif");
  EXPECT_EQ(*reinterpret_cast<const std::uint8_t*>(picture.view.planes[0].row(119)), tiff_value({}, 0, 119, 0));
}

TEST_F(Tiffs, GeoreferencingIsRemovedAndNamed) {
  write_tiff({});
  tool("exiftool -q -overwrite_original -Artist=Ann -PixelScale=5 -ModelTiePoint=7 in.tif");
  EXPECT_THAT(attempt("in.tif", "out.tif").omissions, ElementsAre(HasSubstr("untrue: its GeoTIFF georeferencing")));
  EXPECT_EQ(tool("exiftool -T -Artist -PixelScale -ModelTiePoint out.tif"), "Ann\t-\t-\n");
}

TEST_F(Tiffs, PicturesBelowTheFirstAreNamed) {
  const auto nest_second = [](TIFF* file, int page) {
    std::uint64_t offset = 0;
    if (page == 0) TIFFSetField(file, TIFFTAG_SUBIFD, 1, &offset);
  };
  write_tiff({.add_tags = nest_second}, 2);
  EXPECT_THAT(attempt("in.tif", "out.tif").omissions, ElementsAre(HasSubstr("left out: further pictures")));
  write_tiff({.add_tags = [](TIFF* file, int page) { TIFFSetField(file, TIFFTAG_SUBFILETYPE, page * FILETYPE_MASK); }},
             2);
  EXPECT_THAT(attempt("in.tif", "out.tif").omissions, ElementsAre(HasSubstr("left out: a transparency mask")));
}

// libtiff takes a strip that gives too many pixels, as zeros in a stream often do, and never reaches its checksum.
TEST_F(Tiffs, ADeflateStripIsCheckedToItsEnd) {
  write_tiff({.compression = COMPRESSION_ADOBE_DEFLATE});
  tool("exiftool -q -overwrite_original -ImageHeight=64 -RowsPerStrip=8 in.tif");
  write_lens("lens.yaml", 0, {160, 64});
  correct("in.tif", "out.png");
  std::string file = file_content(path() / "in.tif");
  const std::string_view strip = TiffDirectory(file).blocks().at(2);
  file[&strip.back() - file.data()] ^= 1;
  write("in.tif", file);
  EXPECT_THAT(attempt("in.tif", "out.png").damage, ElementsAre(HasSubstr("strip 2 fails its checksum")));
}

TEST_F(Tiffs, TwelveBitsAreStretchedForOtherFilters) {
  const TiffCase kind{.bits = 12};
  write_tiff(kind);
  settings.engine.sampling.interpolation = Interpolation::linear;
  correct("in.tif", "out.png");
  EXPECT_NEAR(samples("out.png", 1, 16).back(), tiff_value(kind, 159, 119, 0) * 65535.0 / 4095, 1);
}

TEST_F(Tiffs, AFourthChannelKeepsItsMeaning) {
  TiffCase kind{.channels = 4, .meaning = PHOTOMETRIC_RGB, .extra = EXTRASAMPLE_UNSPECIFIED};
  write_tiff(kind);
  correct("in.tif", "out.tif");
  EXPECT_EQ(tool("exiftool -T -ExtraSamples out.tif"), "Unspecified\n");

  kind.extra = EXTRASAMPLE_ASSOCALPHA;
  write_tiff(kind);
  correct("in.tif", "out.tif");
  EXPECT_EQ(tool("exiftool -T -ExtraSamples out.tif"), "Unassociated Alpha\n");
  EXPECT_NEAR(samples("out.tif", 4, 8)[1], 255.0 * tiff_value(kind, 0, 0, 1) / tiff_value(kind, 0, 0, 3), 0.5);
}

TEST_F(Tiffs, TheSizeInPrintIsKept) {
  write_tiff({});
  tool("exiftool -q -overwrite_original -XResolution=118.5 -YResolution=118.5 -ResolutionUnit=cm in.tif");
  correct("in.tif", "out.tif");
  EXPECT_EQ(tool("exiftool -T -XResolution -YResolution -ResolutionUnit out.tif"), "118.5\t118.5\tcm\n");
}

TEST_F(Tiffs, InksBecomeRgb) {
  const TiffCase kind{.channels = 4, .meaning = PHOTOMETRIC_SEPARATED};
  write_tiff(kind);
  correct("in.tif", "out.png");
  EXPECT_NEAR(samples("out.png", 3, 8)[1],
              (255.0 - tiff_value(kind, 0, 0, 1)) * (255 - tiff_value(kind, 0, 0, 3)) / 255, 1);
}

TEST_F(Tiffs, WhatNoFrameHoldsIsRefusedByName) {
  for (const TiffCase& kind :
       std::vector<TiffCase>{{.name = "has signed 16-bit samples", .bits = 16, .sample_format = SAMPLEFORMAT_INT},

                             {.name = "has 32-bit samples", .bits = 32},
                             {.name = "has 5 channels", .channels = 5},
                             {.name = "has Lab", .channels = 3, .meaning = PHOTOMETRIC_CIELAB},
                             {.name = "16-bit CMYK", .bits = 16, .channels = 4, .meaning = PHOTOMETRIC_SEPARATED}}) {
    write_tiff(kind);
    EXPECT_THAT(refusal<Error>("in.tif", "out.tif"), HasSubstr(kind.name));
  }
  write_tiff({}, 2);
  EXPECT_THAT(refusal<Error>("in.tif", "out.tif"), HasSubstr("several pages"));
  write_tiff({});
  tool("exiftool -q -overwrite_original -E -ImageDescription=ImageJ=1.11a&#10;images=3&#10; in.tif");
  EXPECT_THAT(refusal<Error>("in.tif", "out.tif"), HasSubstr("several pages"));
  write_tiff({.is_tiled = true});
  std::filesystem::rename(path() / "in.tif", path() / "in.dat");
  EXPECT_THAT(refusal<Error>("in.dat", "out.tif"), HasSubstr("read only from .tif"));
}

TEST_F(Tiffs, ADamagedTileIsReportedAndTheRestSaved) {
  const TiffCase kind{.compression = COMPRESSION_ADOBE_DEFLATE, .is_tiled = true};
  write_tiff(kind);
  patch("in.tif", "II*", std::string(20, '\xff'), 8);
  EXPECT_THAT(attempt("in.tif", "out.png").damage, ElementsAre(HasSubstr("in.tif: damaged")));
  EXPECT_EQ(samples("out.png", 1, 8).back(), tiff_value(kind, 159, 119, 0));

  write_tiff({.compression = COMPRESSION_JPEG});
  // An end marker just after the first scan's header, which has ten bytes for gray.
  patch("in.tif", std::string_view("\xff\xda\0\x08", 4), "\xff\xd9", 10);
  EXPECT_THAT(attempt("in.tif", "out.png").damage, ElementsAre(HasSubstr("Corrupt JPEG data")));
}

}  // namespace
}  // namespace undistort::test
