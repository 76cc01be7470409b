#include "pipeline/content/content_guess.h"

#include <gtest/gtest.h>

#include <functional>

#include "pipeline/still_file.h"
#include "tests/support/files.h"
#include "tests/support/frames.h"

namespace undistort::test {
namespace {

using ValueAt = std::function<double(int, int)>;

class ContentGuesses : public testing::Test {
 protected:
  static std::optional<Content> guess(const char* layout, const ValueAt& value, Content by_name = Content::automatic) {
    const Frame frame = make_frame(format_of(layout, {200, 150}));
    paint(frame.view, [&](int, int x, int y) { return value(x, y); });
    return guess_content(frame.view, by_name);
  }
  // Evenly spread from -size to size.
  double noise(double size) { return size * (2.0 * static_cast<double>(random_()) / std::minstd_rand::max() - 1); }

  static bool is_in_ball(int x, int y) { return std::hypot(x - 90, y - 80) < 30; }
  // Metres to a floor, a far wall and a ball.
  static double room(int x, int y) {
    if (is_in_ball(x, y)) return 2 - 0.01 * std::sqrt(900 - std::pow(std::hypot(x - 90, y - 80), 2));
    return std::min(5.0, 150.0 / std::max(y - 60, 1));
  }
  // From 0.02 to 0.98, with shadows, soft edges and grain.
  double photograph(int x, int y) {
    return 0.5 + 0.46 * std::tanh(4 * std::sin(x / 9.0) * std::cos(y / 7.0)) + noise(0.02);
  }

 private:
  std::minstd_rand random_{1};
};

TEST_F(ContentGuesses, FlatRegionsAreLabels) {
  EXPECT_EQ(guess("gray", [](int x, int y) { return is_in_ball(x, y) ? 255 : 0; }), Content::labels);
  EXPECT_EQ(guess("gray16", [](int x, int y) { return is_in_ball(x, y) ? 65535 : 0; }), Content::labels);
  EXPECT_EQ(guess("gray", [](int x, int y) { return (x + y) / 40 % 3; }), Content::labels);
  EXPECT_EQ(guess("gray16", [](int x, int y) { return x / 10 + 20 * (y / 10); }), Content::labels);
  EXPECT_EQ(guess("grayf32", [](int x, int y) { return (x / 30 + y / 20) % 12; }), Content::labels);
  EXPECT_EQ(guess("gray", [](int x, int y) { return (x + y) % 17 == 0 ? 255 : 0; }), Content::labels);
}

TEST_F(ContentGuesses, ThinOutlinesBetweenRegionsAreNoShades) {
  const auto outlined = [](int x, int y) { return x % 20 == 0 || y % 25 == 0 ? 255 : (x / 20 + 3 * (y / 25)) % 21; };
  EXPECT_EQ(guess("gray", outlined), Content::labels);
}

TEST_F(ContentGuesses, ARenderedRoadIsDepthUpToItsHorizon) {
  const auto road = [](int x, int y) { return is_in_ball(x, y) && y > 90 ? 3 : 800.0 / std::max(y - 20, 4); };
  EXPECT_EQ(guess("gray16", [&](int x, int y) { return 256 * road(x, y) + x; }), Content::depth);
}

TEST_F(ContentGuesses, RenderedAndMeasuredDistancesAreDepth) {
  EXPECT_EQ(guess("grayf32", room), Content::depth);
  EXPECT_EQ(guess("gray16", [&](int x, int y) { return room(x, y) * (1000 + noise(5)); }), Content::depth);
  EXPECT_EQ(guess("gray16", [](int x, int y) { return 1000 + 7 * x + 3 * y; }), Content::depth);
  EXPECT_EQ(guess("gray16", [](int x, int y) { return is_in_ball(x, y) ? 0 : 2000; }), Content::depth);
  EXPECT_EQ(guess("grayf32", [&](int x, int y) { return is_in_ball(x, y) ? NAN : 2 + noise(0.01); }), Content::depth);
  EXPECT_EQ(guess("gray16", [&](int x, int y) { return noise(1) > 0.9 ? 2560 * room(x, y) : 0; }), Content::depth);
}

TEST_F(ContentGuesses, PhotographsStayPicturesWhateverTheyAreCalled) {
  for (const Content name : {Content::automatic, Content::depth, Content::labels}) {
    for (const char* layout : {"gray", "gray12", "gray16", "grayf32"}) {
      const double white = full_scale(pixel_layout(layout));
      EXPECT_EQ(guess(
                    layout, [&](int x, int y) { return white * photograph(x, y); }, name),
                Content::picture)
          << layout;
    }
  }
  const auto thermal = [&](int x, int y) { return 7700 + 700 * photograph(x, y); };
  EXPECT_EQ(guess("gray16", thermal), Content::picture);
  EXPECT_EQ(guess("gray16", [&](int x, int y) { return x < 20 || y > 130 ? 0 : thermal(x, y); }), Content::picture);
  EXPECT_EQ(guess("gray", [](int x, int /*y*/) { return x / 4; }), Content::picture);
}

TEST_F(ContentGuesses, BlankFramesAndFaintNoiseSayNothingUnlessTheyAreNamed) {
  const auto blank = [](int, int) { return 0; };
  EXPECT_EQ(guess("gray", blank), std::nullopt);
  EXPECT_EQ(guess("gray", [&](int, int) { return 16 + noise(2); }), std::nullopt);
  EXPECT_EQ(guess("gray16", blank, Content::depth), Content::depth);
  const auto depth_in_bytes = [](int x, int y) { return 50 * room(x, y); };
  EXPECT_EQ(guess("gray", depth_in_bytes, Content::depth), Content::depth);
}

TEST_F(ContentGuesses, NamesAreReadAsWords) {
  for (const char* name : {"/a/frame-01.depth.png", "/a/depth/1.png", "/a/depth0/data/1.png", "/masks/depthMap_1.exr",
                           "/a/depth_to_ir.png"}) {
    EXPECT_EQ(content_by_name(name), Content::depth) << name;
  }
  for (const char* name :
       {"/a/aachen_gtFine_labelIds.png", "/a/masks/train/1.png", "/a/depth_mask.png", "/SEG/1.png"}) {
    EXPECT_EQ(content_by_name(name), Content::labels) << name;
  }
  for (const char* name :
       {"/depth/images/1.png", "/a/damask.png", "/a/display.png", "/a/masked/segway.png", "/a/depth_cam_ir.png"}) {
    EXPECT_EQ(content_by_name(name), Content::automatic) << name;
  }
}

TEST_F(ContentGuesses, RealPhotographsAndDepthAreToldApartWithoutTheirNames) {
  SKIP_WITHOUT_SHARED("footage");
  for (const auto& [name, content] : {std::pair{"photos/left01.jpg", Content::picture},
                                      {"footage/aprilgrid/EuRoC.png", Content::picture},
                                      {"footage/aprilgrid/TUM_VI.png", Content::picture},
                                      {"footage/depth-float.tiff", Content::depth}}) {
    EXPECT_EQ(guess_content(read_still(shared_path(name)).view, Content::automatic), content) << name;
  }
}

}  // namespace
}  // namespace undistort::test
