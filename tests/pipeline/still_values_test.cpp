// The numbers in a still may be measurements, so they are kept or the file is refused.

#include <turbojpeg.h>

#include "pipeline/ffmpeg/compat.h"
#include "pipeline/still_file.h"
#include "pipeline/stills/png_chunks.h"
#include "tests/pipeline/file_fixture.h"

namespace undistort::test {
namespace {

class StillValues : public FileFixture {
 protected:
  static constexpr int pixel_count = clip_size.width * clip_size.height;

  // Big-endian samples that count down from maxval, over and over.
  static std::string countdown(int maxval, int channels) {
    std::string bytes;
    for (int i = 0; i < pixel_count * channels; ++i) {
      const int value = maxval - i % (maxval + 1);
      if (maxval > 255) bytes += static_cast<char>(value >> 8);
      bytes += static_cast<char>(value);
    }
    return bytes;
  }
};

TEST_F(StillValues, NetpbmKeepsItsMaxvalAndEveryValue) {
  settings.overwrite = true;
  for (const Interpolation interpolation : {Interpolation::nearest, EngineSettings().sampling.interpolation}) {
    settings.engine.sampling.interpolation = interpolation;
    for (const int maxval : {15, 200, 4095, 60000}) {
      write("in.pgm", fmt::format("P5\n160 120\n{}\n", maxval) + countdown(maxval, 1));
      write("in.ppm", fmt::format("P6\n160 120\n{}\n", maxval) + countdown(maxval, 3));
      write("in.pam", fmt::format("P7\nWIDTH 160\nHEIGHT 120\nDEPTH 3\nMAXVAL {}\nTUPLTYPE RGB\nENDHDR\n", maxval) +
                          countdown(maxval, 3));
      for (const std::string type : {".pgm", ".ppm", ".pam"}) {
        correct("in" + type, "out" + type);
        EXPECT_TRUE(file_content(path() / ("out" + type)) == file_content(path() / ("in" + type))) << maxval << type;
      }
    }
  }
}

TEST_F(StillValues, OtherTypesGetBrightnessOrElseExactValues) {
  write("in.pgm", "P5\n# 12 bits\n160 120 4095\n" + countdown(4095, 1));
  correct("in.pgm", "bright.png");
  EXPECT_EQ(pixels("bright.png").substr(0, 4), "\xff\xff\xff\xef");
  settings.engine.sampling.interpolation = Interpolation::nearest;
  correct("in.pgm", "exact.png");
  EXPECT_TRUE(pixels("exact.png") == countdown(4095, 1));
}

TEST_F(StillValues, PfmHasItsBottomRowFirst) {
  std::string file = "Pf\n160 120\n-1.000000\n";
  for (int y = clip_size.height - 1; y >= 0; --y) {
    const std::vector<float> row(clip_size.width, static_cast<float>(y));
    file.append(reinterpret_cast<const char*>(row.data()), row.size() * sizeof(float));
  }
  write("in.pfm", file);
  settings.engine.sampling.interpolation = Interpolation::nearest;
  correct("in.pfm", "out.exr");
  const Frame upright = read_still(path() / "out.exr");
  for (const int y : {0, 1, 119})
    EXPECT_EQ(reinterpret_cast<const float*>(upright.view.planes[0].data + y * upright.view.planes[0].pitch)[7], y);
  correct("out.exr", "out.pfm");
  EXPECT_TRUE(file_content(path() / "out.pfm").ends_with(file.substr(file.size() - pixel_count * sizeof(float))));
}

TEST_F(StillValues, Jpeg2000KeepsSixteenBitsOrIsRefused) {
  write("in.pgm", "P5\n160 120\n65535\n" + countdown(65535, 1));
  correct("in.pgm", "out.jp2");
  EXPECT_TRUE(pixels("out.jp2", "gray16be") == countdown(65535, 1));
  if (jpeg2000_encoder_keeps_depth()) return;
  settings.encode.codec = "jpeg2000";
  EXPECT_THAT(refusal<UsageError>("in.pgm", "native.jp2"), HasSubstr("use --codec libopenjpeg"));
}

TEST_F(StillValues, ACmykJpegBecomesAnOrdinaryOne) {
  const std::unique_ptr<void, decltype(&tjDestroy)> coder(tjInitCompress(), tjDestroy);
  std::vector<std::uint8_t> inks;
  // JPEG stores each ink's absence.
  for (int i = 0; i < pixel_count; ++i) inks.insert(inks.end(), {200, 100, 50, 255});
  std::string file(tjBufSize(160, 120, TJSAMP_444), '\0');
  auto* bytes = reinterpret_cast<std::uint8_t*>(file.data());
  auto size = tjBufSize(160, 120, TJSAMP_444);
  ASSERT_EQ(
      tjCompress2(coder.get(), inks.data(), 160, 0, 120, TJPF_CMYK, &bytes, &size, TJSAMP_444, 100, TJFLAG_NOREALLOC),
      0);
  write("in.jpg", file.substr(0, size));
  correct("in.jpg", "out.jpg");
  const std::string rgb = pixels("out.jpg", "rgb24");
  for (int c = 0; c < 3; ++c) EXPECT_NEAR(static_cast<std::uint8_t>(rgb[c]), inks[c], 3);
}

TEST_F(StillValues, GrayWithAlphaThatWouldBeMisreadIsRefused) {
  using namespace std::string_literals;
  write("in.tga", "\0\0\3\0\0\0\0\0\0\0\0\0\xa0\0\x78\0\x10\x08"s + countdown(255, 2));
  ffmpeg(bars + "-frames:v 1 -pix_fmt monob in.png");
  std::string png = file_content(path() / "in.png");
  std::string transparency;
  append_png_chunk(transparency, "tRNS", "\0\0"s);
  write("in.png", png.insert(png.find("IDAT") - 4, transparency));
  for (const char* name : {"in.tga", "in.png"})
    EXPECT_THAT(refusal<Error>(name, "out.png"), HasSubstr("gray with alpha"));
}

TEST_F(StillValues, JpegXlLosesNothing) {
  if (ffmpeg("-encoders").find("libjxl") == std::string::npos) GTEST_SKIP() << "this FFmpeg has no libjxl";
  ffmpeg(bars + "-frames:v 1 -pix_fmt rgb24 -distance 0 in.jxl");
  correct("in.jxl", "out.jxl");
  EXPECT_TRUE(pixels("out.jxl") == pixels("in.jxl"));
}

TEST_F(StillValues, AnAnimatedWebpIsRefusedByName) {
  ffmpeg(bars + "-c:v libwebp -loop 0 in.webp");
  EXPECT_THAT(refusal<Error>("in.webp", "out.png"), HasSubstr("is an animated WebP"));
}

}  // namespace
}  // namespace undistort::test
