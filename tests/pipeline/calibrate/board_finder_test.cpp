#include "pipeline/calibrate/board/board_finder.h"

#include <gmock/gmock.h>

#include "pipeline/calibrate/board/printing.h"
#include "pipeline/calibrate/fit/board_pose.h"
#include "tests/support/board_studio.h"

namespace undistort::test {
namespace {

// Seen at a slant, with a part out of view.
void expect_found(Size printed, Size given, const cv::Mat& ink) {
  const Camera lens = wide_lens({960, 720});
  const BoardStudio studio(lens, printed, ink, 2);
  const Pose pose = studio.pose_at({800, 400}, 0.6, {0.3, -0.2, 2});
  const Sighting found =
      BoardFinder({given, BoardPattern::charuco}).find(studio.shoot(pose), true).value_or(Sighting());
  const std::size_t visible = studio.corners_seen({pose}).size();
  ASSERT_LT(visible, 1U * printed.width * printed.height);
  EXPECT_GE(found.size() + 3, visible);
  const Pose from_first_corner = pose * Pose{{}, {(1 - printed.width) / 2.0, (1 - printed.height) / 2.0, 0}};
  EXPECT_THAT(corner_errors(lens, found, from_first_corner), testing::Each(testing::Lt(0.25)));
}

TEST(BoardFinder, MarkersTellTheirDictionarySizeAndLayout) {
  expect_found({9, 6}, {9, 6}, board_ink({9, 6}, cv::aruco::DICT_4X4_50, 0.75));
  expect_found({9, 6}, {9, 6}, board_ink({9, 6}, cv::aruco::DICT_4X4_50, 0.8));
  expect_found({9, 6}, {6, 9}, board_ink({9, 6}, cv::aruco::DICT_6X6_250, 0.5));
  expect_found({10, 7}, {10, 7}, board_ink({10, 7}, cv::aruco::DICT_5X5_100, 0.75, true));
  expect_found({7, 7}, {7, 7}, board_ink({7, 7}, cv::aruco::DICT_APRILTAG_36h11, 0.67));
  expect_found({6, 8}, {6, 8}, board_ink({6, 8}, cv::aruco::DICT_ARUCO_ORIGINAL, 0.7));
}

TEST(BoardFinder, MarkersOfAnotherBoardAreNamedAsSuch) {
  const BoardStudio studio(narrow_lens({960, 720}), {9, 6}, board_ink({9, 6}, cv::aruco::DICT_4X4_50), 1);
  const cv::Mat picture = studio.shoot(studio.pose_at({480, 360}, 0.6, {}));
  for (const Size wrong : {Size{10, 7}, {8, 5}}) {
    const BoardFinder finder({wrong, BoardPattern::charuco});
    EXPECT_FALSE(finder.find(picture, true)) << to_string(wrong);
    EXPECT_THAT(finder.advice(), testing::HasSubstr("another size"));
  }
}

TEST(BoardFinder, OurMarkersLieAsOnOpenCvsBoard) {
  const cv::Mat ours = board_picture({{7, 5}, BoardPattern::charuco}, 10)(cv::Rect(10, 10, 80, 60));
  const auto dictionary = cv::aruco::getPredefinedDictionary(cv::aruco::DICT_4X4_50);
  cv::Mat theirs;
#if UNDISTORT_HAS_ARUCO_DETECTOR
  cv::aruco::CharucoBoard({8, 6}, 10, 6, dictionary).generateImage(ours.size() * 10, theirs);
#else
  cv::aruco::CharucoBoard::create(8, 6, 10, 6, dictionary)->draw(ours.size() * 10, theirs);
#endif
  cv::resize(theirs, theirs, ours.size(), 0, 0, cv::INTER_AREA);
  EXPECT_EQ(cv::countNonZero((theirs > 127) != ours), 0);
}

}  // namespace
}  // namespace undistort::test
