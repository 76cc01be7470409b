// Depth and labels in the engine, on each backend.

#include <gmock/gmock.h>

#include <set>

#include "pipeline/engine.h"
#include "tests/support/backends.h"
#include "tests/support/cameras.h"
#include "tests/support/frames.h"

namespace undistort::test {
namespace {

class DepthFrames : public BackendTest {
 protected:
  static constexpr Size size{97, 65};
  static constexpr double focal = 80;

  Undistorter engine_for(Content content, Direction direction, GeometrySettings geometry = {}) const {
    geometry.intrinsics = {{focal, 0, 48, 0, focal, 32, 0, 0, 1}, {-0.1, 0, 0, 0}, size};
    geometry.view.framing = Framing::same;
    geometry.view.direction = direction;
    EngineSettings engine = engine_settings();
    engine.sampling.content = content;
    return Undistorter(geometry, engine);
  }
  static Frame wall(std::string_view layout, double depth) {
    Frame frame = make_frame(format_of(layout, size));
    paint(frame.view, [&](int, int, int) { return depth; });
    return frame;
  }
};

TEST_P(DepthFrames, LabelsAndDepthAreCopiedUnlessAFilterIsNamed) {
  const Frame source = make_frame(format_of("gray16", size));
  paint(source.view, [](int, int x, int y) { return (x / 9 + y / 7) % 3 * 1000; });
  const auto values_from = [&](Undistorter engine) {
    const Frame output = engine.process(source.view);
    std::set<double> values;
    for (int k = 0; k < size.width * size.height; ++k) values.insert(sample_at(output.view, 0, k % 97, k / 97));
    return values.size();
  };
  EXPECT_EQ(values_from(engine_for(Content::labels, {10, 5, 3})), 3);
  EXPECT_EQ(values_from(engine_for(Content::depth, {.roll = 30})), 3);
  EXPECT_GT(values_from(engine_for(Content::automatic, {})), 100);
  EngineSettings cubic = engine_settings();
  cubic.sampling = {.interpolation = Interpolation::cubic, .content = Content::labels};
  EXPECT_GT(values_from(Undistorter({.intrinsics = {{{focal, 0, 48, 0, focal, 32, 0, 0, 1}, {-0.1, 0, 0, 0}}}}, cubic)),
            100);
}

// A wall at depth d, seen from a camera that is turned right by a, lies at d / (cos a - x sin a).
TEST_P(DepthFrames, AWallIsMeasuredAlongTheTurnedAxis) {
  const double yaw = radians(12);
  Undistorter engine = engine_for(Content::depth, {.yaw = 12});
  for (const char* layout : {"gray16", "grayf32", "ya16", "rgbf32"}) {
    SCOPED_TRACE(layout);
    const Frame output = engine.process(wall(layout, 2000).view);
    const PixelLayout& stored = *output.view.format.layout;
    for (const int x : {3, 30, 48, 70}) {
      const double expected = 2000 / (std::cos(yaw) - (x - 48) / focal * std::sin(yaw));
      for (int c = 0; c < stored.component_count; ++c) {
        EXPECT_NEAR(sample_at(output.view, c, x, 40), c < stored.color_count() ? expected : 2000,
                    stored.type == SampleType::f32 ? 1e-3 : 0.501);
      }
    }
    EXPECT_EQ(sample_at(output.view, 0, 96, 40), 0);
  }
}

TEST_P(DepthFrames, InverseGivesTheWallBack) {
  const Frame turned = engine_for(Content::depth, {12, -6, 4}).process(wall("grayf32", 2).view);
  const Frame back = engine_for(Content::depth, {12, -6, 4}, {.inverse = true}).process(turned.view);
  // Half a pixel of the slanted wall is 0.003.
  for (const int x : {35, 60, 85}) EXPECT_NEAR(sample_at(back.view, 0, x, 40), 2, 0.004);
  EXPECT_GT(sample_at(turned.view, 0, 65, 32), 2.1);
}

TEST_P(DepthFrames, UnknownDepthStaysAndWhatNoLongerFitsBecomesUnknown) {
  Undistorter engine = engine_for(Content::depth, {.yaw = 12});
  const auto moved = [&](const char* layout, double depth, int x = 70) {
    return sample_at(engine.process(wall(layout, depth).view).view, 0, x, 32);
  };
  EXPECT_EQ(moved("gray16", 0), 0);
  EXPECT_EQ(moved("gray16", 65000), 0);
  EXPECT_EQ(moved("gray", 250), 0);
  EXPECT_EQ(moved("gray16", 65535, 3), 65535);
  EXPECT_EQ(moved("grayf32", -1), -1);
  EXPECT_EQ(moved("grayf32", INFINITY), INFINITY);
  EXPECT_TRUE(std::isnan(moved("grayf32", NAN)));
}

TEST_P(DepthFrames, ColoursAndWhatLiesBehindTheViewAreRefused) {
  using testing::HasSubstr;
  for (const char* layout : {"rgb24", "nv12"}) {
    EXPECT_THAT(refusal([&] { engine_for(Content::depth, {5}).process(wall(layout, 9).view); }), HasSubstr(layout));
  }
  Undistorter panorama =
      engine_for(Content::depth, {80}, {.view = {.projection = Projection::equirectangular, .fov = 360}});
  EXPECT_THAT(refusal([&] { panorama.process(wall("gray16", 9).view); }), HasSubstr("--content labels"));
}

RUN_ON_EVERY_BACKEND(DepthFrames);

}  // namespace
}  // namespace undistort::test
