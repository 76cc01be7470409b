// The numbers in a still may be measurements, so they are kept or the file is refused.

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

TEST_F(StillValues, ATiffOfSignedOrFloatSamplesIsRefusedByName) {
  const auto write_tiff = [&](int bits, int sample_format) {
    std::string file = "II*";
    const auto put = [&](int value, int bytes) {
      for (int i = 0; i < bytes; ++i) file += static_cast<char>(value >> (8 * i));
    };
    const int data_bytes = pixel_count * bits / 8;
    put(0, 1);
    put(8 + data_bytes, 4);
    file.append(data_bytes, '\x80');
    const std::vector<std::pair<int, int>> tags = {
        {256, 160}, {257, 120}, {258, bits}, {259, 1},          {262, 1},
        {273, 8},   {277, 1},   {278, 120},  {279, data_bytes}, {339, sample_format}};
    put(std::ssize(tags), 2);
    for (const auto& [tag, value] : tags) {
      put(tag, 2);
      put(value > UINT16_MAX ? 4 : 3, 2);  // LONG or SHORT.
      put(1, 4);
      put(value, 4);
    }
    put(0, 4);
    write("in.tif", file);
  };
  write_tiff(16, 2);
  EXPECT_THAT(refusal<Error>("in.tif", "out.tif"), HasSubstr("has signed 16-bit samples"));
  write_tiff(32, 3);
  EXPECT_THAT(refusal<Error>("in.tif", "out.tif"), AllOf(HasSubstr("32-bit floating-point"), HasSubstr(".exr")));
  write_tiff(32, 1);
  EXPECT_THAT(refusal<Error>("in.tif", "out.tif"), HasSubstr("has 32-bit samples"));
  write_tiff(16, 1);
  correct("in.tif", "out.tif");
  EXPECT_TRUE(pixels("out.tif") == pixels("in.tif"));
}

}  // namespace
}  // namespace undistort::test
