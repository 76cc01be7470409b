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

}  // namespace
}  // namespace undistort::test
