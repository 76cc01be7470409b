#include <thread>

#include "pipeline/engine.h"
#include "tests/support/backends.h"
#include "tests/support/files.h"
#include "tests/support/frames.h"
#include "warp/error.h"

namespace undistort::test {
namespace {

const GeometrySettings wide_camera{.calibration = "samples/wide-6mp.yaml"};

class Undistorters : public BackendTest {
 protected:
  // Warps a picture whose channels are its own coordinates, so that the output shows where the kernels read.
  void expect_positions_match_the_lens(GeometrySettings geometry, Size size) {
    for (const Framing framing : {Framing::crop, Framing::full, Framing::same}) {
      geometry.view.framing = framing;
      EngineSettings engine = engine_settings();
      engine.sampling = {Interpolation::linear, false};
      Undistorter undistorter(geometry, engine);
      const Frame source = make_frame(format_of("rgbf32", size));
      paint(source.view, [](int c, int x, int y) { return c == 0 ? x : c == 1 ? y : 1; });
      const Frame output = make_frame(undistorter.output_format(source.view.format));
      undistorter.process(source.view, output.view);

      const MappingPtr lens = undistorter.correction(size).mappings[0];
      double largest = 0;
      int wrongly_filled = 0;
      for (int y = 0; y < size.height; ++y) {
        for (int x = 0; x < size.width; ++x) {
          const Vec2 exact = position_of(*lens, {1.0 * x, 1.0 * y});
          if (sample_at(output.view, 2, x, y) == 0) {
            wrongly_filled +=
                std::min({exact.x, exact.y, size.width - 1 - exact.x, size.height - 1 - exact.y}) >= 0 ? 1 : 0;
            continue;
          }
          const double error =
              std::hypot(sample_at(output.view, 0, x, y) - exact.x, sample_at(output.view, 1, x, y) - exact.y);
          largest = std::max(largest, std::isnan(error) ? INFINITY : error);
        }
      }
      EXPECT_LE(largest, 0.01);
      EXPECT_EQ(wrongly_filled, 0);
      RecordProperty("px_" + std::to_string(size.width) + "_" + std::to_string(static_cast<int>(framing)),
                     std::to_string(largest));
    }
  }
};

TEST_P(Undistorters, PositionsMatchTheLens) { expect_positions_match_the_lens(wide_camera, {1536, 1024}); }

TEST_P(Undistorters, PositionsMatchRealLenses) {
  SKIP_WITHOUT_SHARED("cases");
  expect_positions_match_the_lens({.calibration = shared_path("cases/sample_left.yaml")}, {640, 480});
  expect_positions_match_the_lens({.calibration = shared_path("cases/fisheye_fold.yaml")}, {1080, 1080});
}

TEST_P(Undistorters, TheMaskIsWhereThereIsPicture) {
  GeometrySettings geometry = wide_camera;
  geometry.view.framing = Framing::full;
  Undistorter undistorter(geometry, engine_settings());
  const Frame white = make_frame(format_of("gray", {384, 256}));
  paint(white.view, [](int, int, int) { return 255; });
  const Frame output = make_frame(white.view.format);
  undistorter.process(white.view, output.view);
  const Frame mask = undistorter.valid_mask({384, 256});
  EXPECT_EQ(std::memcmp(mask.buffer.get(), output.buffer.get(), frame_bytes(output.view.format)), 0);
  EXPECT_NE(std::memcmp(mask.buffer.get(), white.buffer.get(), frame_bytes(output.view.format)), 0);
}

TEST_P(Undistorters, ThreadsShareOneOverMoreSizesThanItKeepsMapsFor) {
  Undistorter undistorter(wide_camera, engine_settings());
  std::array<std::jthread, 3> threads;
  for (int t = 0; t < 3; ++t) {
    threads[t] = std::jthread([&, t] {
      for (int k = 1; k <= 12; ++k) {
        const Frame source = undistorter.allocate(format_of("nv12", {12 * (k + t), 8 * (k + t)}));
        paint(source.view, [&](int, int, int) { return 10 * k + t; });
        const Frame output = undistorter.allocate(undistorter.output_format(source.view.format));
        undistorter.process(source.view, output.view);
        EXPECT_EQ(sample_at(output.view, 0, 5, 5), 10 * k + t);
      }
    });
  }
}

TEST_P(Undistorters, FramesThatDoNotFitAreRefused) {
  Undistorter undistorter(wide_camera, engine_settings());
  const Frame source = make_frame(format_of("rgb24", {96, 64}));
  EXPECT_THROW(undistorter.process(source.view, make_frame(format_of("rgb24", {95, 64})).view), UsageError);
  EXPECT_THROW(undistorter.process(source.view, source.view), UsageError);
  FrameView narrow = source.view;
  narrow.planes[0].pitch = 96;
  EXPECT_THROW(undistorter.process(narrow, make_frame(source.view.format).view), UsageError);
}

RUN_ON_EVERY_BACKEND(Undistorters);

}  // namespace
}  // namespace undistort::test
