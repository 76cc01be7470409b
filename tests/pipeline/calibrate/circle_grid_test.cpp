#include <gmock/gmock.h>

#include "pipeline/calibrate/board/board_finder.h"
#include "pipeline/calibrate/board/layout.h"
#include "pipeline/calibrate/fit/board_pose.h"
#include "pipeline/calibrate/statistics.h"
#include "tests/support/board_studio.h"

namespace undistort::test {
namespace {

Sighting circles_in(const cv::Mat& picture, const Board& board) {
  return BoardFinder(board).find(picture, true).value_or(Sighting());
}

// The RMS pixels from where the circles' centres truly are, whichever end they are counted from.
double error_of_centers(const Camera& lens, const Sighting& found, const Board& board, const Pose& pose) {
  const double stride = board.pattern == BoardPattern::asymmetric_circles ? 2 : 1;
  const Pose from_first{{}, {(1 - stride * board.count.width) / 2, (1 - board.count.height) / 2.0, 0}};
  double least = unbounded_error;
  for (const Pose& turn : alike_turns(board))
    least = std::min(least, root_mean_square(corner_errors(lens, found, pose * from_first * turn)));
  return least;
}

TEST(CircleGrid, CentroidsAreMovedToTheTrueCenters) {
  const Board board{{5, 4}, BoardPattern::circles};
  const Camera lens = fisheye_lens({640, 480});
  const BoardStudio studio(lens, board.count, circles_ink(board.count, false, 0.35), 2);
  const Pose pose = studio.pose_at({350, 240}, 0.65, {0.5, 0.4, 0.2});
  const Sighting found = circles_in(studio.shoot(pose), board);
  ASSERT_EQ(found.size(), 20U);
  EXPECT_GT(error_of_centers(lens, found, board, pose), 0.5);
  EXPECT_LT(error_of_centers(lens, with_true_centers({found}, lens)[0], board, pose), 0.05);
}

TEST(CircleGrid, IsFoundAtRandomPosesThroughAFisheyeLightOrDarkAndUnevenlyLit) {
  cv::RNG random(3);
  const Camera lens = circular_lens({720, 720});
  cv::Mat_<float> light(to_cv(lens.size()));
  light.forEach([](float& level, const int* at) { level = 0.3F + 0.001F * at[1]; });
  for (const Board& board : {Board{{6, 6}, BoardPattern::circles},
                             {{4, 7}, BoardPattern::asymmetric_circles},
                             {{4, 6}, BoardPattern::asymmetric_circles}}) {
    const cv::Mat ink = circles_ink(board.count, board.pattern == BoardPattern::asymmetric_circles, 0.3);
    const BoardStudio studio(lens, corners_of_sheet(ink), ink, 2);
    for (int trial = 0; trial < 4;) {
      const Pose pose =
          studio.pose_at({random.uniform(150.0, 570.0), random.uniform(150.0, 570.0)}, random.uniform(0.3, 0.6),
                         {random.uniform(-0.7, 0.7), random.uniform(-0.7, 0.7), random.uniform(-3.0, 3.0)});
      if (!studio.shows(pose)) continue;
      cv::Mat picture = studio.shoot(pose);
      if (++trial == 1) picture = ~picture;
      if (trial == 2) cv::multiply(picture, light, picture, 1, CV_8U);
      const Sighting found = circles_in(picture, board);
      ASSERT_EQ(found.size(), board_points(board).size()) << to_string(board.count) << " " << trial;
      EXPECT_LT(error_of_centers(lens, with_true_centers({found}, lens)[0], board, pose), 0.06)
          << to_string(board.count) << " " << trial;
    }
  }
}

TEST(CircleGrid, ALargerOrSmallerGridOrAChessboardIsNotTakenForIt) {
  const Camera lens = narrow_lens({480, 360});
  const auto picture_of = [&](const cv::Mat& ink) {
    const BoardStudio studio(lens, corners_of_sheet(ink), ink, 1);
    return studio.shoot(studio.pose_at({240, 180}, 0.6, {0.2, 0.1, 0}));
  };
  const cv::Mat picture = picture_of(circles_ink({6, 5}, false, 0.25));
  EXPECT_EQ(circles_in(picture, {{5, 6}, BoardPattern::circles}).size(), 30U);
  EXPECT_EQ(circles_in(picture, {{5, 5}, BoardPattern::circles}).size(), 0U);
  EXPECT_EQ(circles_in(picture, {{7, 5}, BoardPattern::circles}).size(), 0U);
  EXPECT_EQ(circles_in(picture_of(board_ink({7, 4})), {{4, 5}, BoardPattern::asymmetric_circles}).size(), 0U);
}

}  // namespace
}  // namespace undistort::test
