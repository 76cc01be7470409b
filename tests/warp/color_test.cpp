// Conversions in the same pass as the warp.

#include "tests/support/backends.h"
#include "tests/support/frames.h"
#include "tests/warp/reference.h"

namespace undistort::test {
namespace {

FrameFormat coded(std::string_view layout, ColorRange range, ColorMatrix matrix) {
  return {.layout = &pixel_layout(layout), .size = {70, 40}, .range = range, .matrix = matrix};
}

class Conversions : public BackendTest {
 protected:
  void expect_converts(const FrameFormat& from, const std::vector<double>& color, const FrameFormat& to,
                       const std::vector<double>& expected, double tolerance = 0, const Sampling& sampling = {}) {
    const Frame source = make_frame(from);
    paint(source.view, [&](int c, int, int) { return color[c]; });
    const Frame output = make_frame(to);
    warp({mild_lens(from.size)}, source.view, output.view, sampling);
    for (int c = 0; c < to.layout->component_count; ++c) {
      EXPECT_NEAR(sample_at(output.view, c, 17, 11), expected[c], tolerance)
          << from.layout->name << " to " << to.layout->name << ", component " << c;
    }
  }
};

// The codes are those of the standards' colour bars.
TEST_P(Conversions, KnownColorsConvert) {
  using enum ColorRange;
  using enum ColorMatrix;
  const FrameFormat rgb = coded("rgb24", full, bt709);
  expect_converts(rgb, {255, 0, 0}, coded("yuv420p", limited, bt709), {63, 102, 240});
  expect_converts(rgb, {255, 0, 0}, coded("nv12", limited, bt601), {81, 90, 240});
  expect_converts(rgb, {255, 0, 0}, coded("yuyv422", full, bt601), {76, 85, 255});
  expect_converts(rgb, {0, 255, 0}, coded("p010", limited, bt709), {691, 167, 105});
  expect_converts(rgb, {255, 0, 0}, coded("yuv444p10", limited, bt2020), {294, 387, 960});
  expect_converts(rgb, {255, 0, 0}, coded("gray", full, bt709), {54});
  expect_converts(rgb, {10, 20, 30}, coded("abgr", full, bt709), {10, 20, 30, 255});
  expect_converts(rgb, {1, 128, 255}, coded("gbrp16", full, bt709), {257, 32896, 65535}, 2);
  expect_converts(coded("p010", limited, bt709), {691, 167, 105}, rgb, {0, 255, 0});
  expect_converts(coded("uyvy422", limited, bt601), {81, 90, 240}, rgb, {255, 0, 0}, 1);
  expect_converts(coded("yuv420p10", limited, bt709), {250, 409, 960}, coded("yuv420p", limited, bt601), {81, 90, 240},
                  1);
  expect_converts(coded("yuv420p", limited, bt709), {235, 16, 128}, coded("yuv420p", full, bt709), {255, 0, 128}, 1);
  expect_converts(coded("yuv420p", limited, bt709), {100, 50, 200}, coded("p010", limited, bt709), {400, 200, 800});
  expect_converts(coded("gray", full, bt709), {255}, coded("yuva420p", limited, bt709), {235, 128, 128, 255});
  expect_converts(coded("rgbaf32", full, bt709), {2, -1, 0.5, 1}, coded("rgb48", full, bt709), {65535, 0, 32768}, 1);
}

TEST_P(Conversions, PlanarFloatOutputIsNormalised) {
  expect_converts(coded("nv12", ColorRange::limited, ColorMatrix::bt709), {235, 128, 128},
                  coded("rgbpf32", ColorRange::full, ColorMatrix::bt709), {1, 3, 0}, 1e-3,
                  {.mean = {0.5F, 0.25F, 1}, .deviation = {0.5F, 0.25F, 2}});
}

TEST_P(Conversions, YuvToRgbTakesChromaFromItsOwnPlace) {
  for (const std::string_view layout : {"yuv420p", "nv12", "yuyv422"}) {
    for (const Size size : {Size{190, 140}, Size{50, 37}}) {
      const Frame source = noise_frame(format_of(layout, {150, 110}));
      const MappingPtr mapping = scaling({150, 110}, size);
      const Frame output = make_frame(format_of("bgr24", size));
      warp({mapping}, source.view, output.view, {});
      double largest = 0;
      for (int y = 1; y < size.height - 1; ++y) {
        for (int x = 1; x < size.width - 1; ++x) {
          const auto at = [&](int c) {
            return reference_sample(*mapping, source.view, c, {1.0 * x, 1.0 * y}, {1, 1}, {});
          };
          const double red = std::clamp(at(0) + 1.5748 * (at(2) - 128), 0.0, 255.0);
          const double blue = std::clamp(at(0) + 1.8556 * (at(1) - 128), 0.0, 255.0);
          largest = std::max({largest, std::abs(sample_at(output.view, 0, x, y) - red),
                              std::abs(sample_at(output.view, 2, x, y) - blue)});
        }
      }
      EXPECT_LE(largest, 1) << layout << " to " << to_string(size);
    }
  }
}

TEST_P(Conversions, FillIsTheOutputsBlack) {
  const Frame source = noise_frame(format_of("rgb24", {70, 40}));
  const Frame output = make_frame(coded("yuva420p10", ColorRange::limited, ColorMatrix::bt709));
  warp({mild_lens({70, 40}, 90)}, source.view, output.view, {});
  const double black[] = {64, 512, 512, 0};
  for (int c = 0; c < 4; ++c) EXPECT_EQ(sample_at(output.view, c, 0, 0), black[c]);
}

RUN_ON_EVERY_BACKEND(Conversions);

}  // namespace
}  // namespace undistort::test
