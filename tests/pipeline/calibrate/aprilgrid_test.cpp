#include <gmock/gmock.h>

#include "pipeline/calibrate/board/board_finder.h"
#include "pipeline/calibrate/board/layout.h"
#include "pipeline/calibrate/fit/board_pose.h"
#include "tests/support/board_studio.h"

namespace undistort::test {
namespace {

class AprilGrid : public testing::Test {
 protected:
  Sighting find(const cv::Mat& picture) const { return BoardFinder(board_).find(picture, true).value_or(Sighting()); }
  // From where the corners truly are.
  std::vector<double> errors(const Sighting& found, const Pose& pose) const {
    return corner_errors(lens_, found, pose * Pose{{}, {-(5 + 4 * 0.3) / 2, -(4 + 3 * 0.3) / 2, 0}});
  }

  const Board board_{{5, 4}, BoardPattern::aprilgrid};
  const Camera lens_ = fisheye_lens({640, 480});
  const cv::Mat ink_ = aprilgrid_ink(board_.count);
  const BoardStudio studio_{lens_, corners_of_sheet(ink_), ink_, 2};
};

TEST(AprilTag, TheFirstIsDrawnAsKalibrDrawsIt) {
  // The first code of family 36h11. Kalibr puts its highest bit at the top left, and a set bit is white.
  constexpr std::uint64_t code = 0xd5d628584;
  cv::Mat_<std::uint8_t> expected(10, 10, std::uint8_t{0});
  for (int bit = 0; bit < 36; ++bit) expected(2 + bit / 6, 2 + bit % 6) = 255 * (code >> (35 - bit) & 1);
  EXPECT_EQ(cv::countNonZero(tag_image(0) != expected), 0);
}

TEST_F(AprilGrid, IsFoundAnyWayRoundAndBlurredOrDim) {
  for (int turn = 0; turn < 5; ++turn) {
    const Pose pose = studio_.pose_at({200.0 + 50 * turn, 240}, 0.42, {0.4, -0.3, 1.3 * turn});
    cv::Mat picture = studio_.shoot(pose);
    if (turn == 1) cv::GaussianBlur(picture, picture, {}, 1.4);
    if (turn == 2) picture *= 0.2;
    const Sighting found = find(picture);
    EXPECT_EQ(found.size(), 80U) << turn;
    EXPECT_THAT(errors(found, pose), testing::Each(testing::Lt(0.3))) << turn;
  }
}

TEST_F(AprilGrid, MayBePartlyOutOfViewAndHiddenAndHaveAStrayTagBeside) {
  const Pose pose = studio_.pose_at({540, 260}, 0.6, {0.2, 0.3, 0.4});
  cv::Mat picture = studio_.shoot(pose);
  const std::size_t unhidden = find(picture).size();
  EXPECT_THAT(unhidden, testing::AllOf(testing::Gt(40U), testing::Lt(80U)));
  cv::circle(picture, {470, 260}, 35, 120, cv::FILLED);
  // One of the board's own tags, with its four squares.
  cv::resize(ink_(cv::Rect(130, 140, 170, 170)), picture(cv::Rect(20, 20, 85, 85)), {85, 85}, 0, 0, cv::INTER_AREA);
  const Sighting found = find(picture);
  EXPECT_GE(found.size() + 12, unhidden);
  EXPECT_THAT(errors(found, pose), testing::Each(testing::Lt(1.0)));
}

TEST_F(AprilGrid, AnotherCountOrGapIsNamedButRowsAndColumnsMayBeSwapped) {
  const cv::Mat picture = studio_.shoot(studio_.pose_at({320, 240}, 0.5, {0.3, 0.2, 0}));
  const auto advice_for = [&](const Board& board) {
    const BoardFinder finder(board);
    return finder.find(picture, true) ? "found" : finder.advice();
  };
  EXPECT_EQ(advice_for({{4, 5}, BoardPattern::aprilgrid}), "found");
  EXPECT_THAT(advice_for({{6, 6}, BoardPattern::aprilgrid}), testing::HasSubstr("not 6 by 6 tags"));
  EXPECT_THAT(advice_for({.count = {5, 4}, .pattern = BoardPattern::aprilgrid, .tag_gap = 0.25}),
              testing::HasSubstr("is 0.30 of a tag, not 0.25"));
}

}  // namespace
}  // namespace undistort::test
