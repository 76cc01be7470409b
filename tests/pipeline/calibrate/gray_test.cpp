#include "pipeline/calibrate/capture/gray.h"

#include <gmock/gmock.h>

#include "pipeline/calibrate/board/board_finder.h"
#include "pipeline/calibrate/fit/board_pose.h"
#include "pipeline/ffmpeg/frame_ring.h"
#include "tests/support/board_studio.h"

namespace undistort::test {
namespace {

class DeepPicture : public testing::Test {
 protected:
  cv::Mat levels(int type, double darkest, double lightest) const {
    cv::Mat deep;
    plain_.convertTo(deep, type, (lightest - darkest) / 255, darkest);
    return deep;
  }

  void expect_board_in(const cv::Mat& deep) const {
    const FramePtr frame =
        FrameRing().allocate(deep.depth() == CV_32F ? AV_PIX_FMT_GRAYF32 : AV_PIX_FMT_GRAY16, size_of(deep));
    deep.copyTo(cv::Mat(deep.size(), deep.type(), frame->data[0], frame->linesize[0]));
    const Sighting found = BoardFinder(Board{{7, 5}}).find(gray_of(*frame), false).value_or(Sighting());
    ASSERT_EQ(found.size(), 35U);
    EXPECT_THAT(corner_errors(lens_, found), testing::Each(testing::Lt(0.15)));
  }

  const Camera lens_ = narrow_lens({320, 256});
  const BoardStudio studio_{lens_, {7, 5}, board_ink({7, 5}), 2};
  const Pose pose_ = studio_.pose_at({160, 128}, 0.5, {0.3, 0.2, 0.1});
  const cv::Mat plain_ = studio_.shoot(pose_);
};

TEST_F(DeepPicture, StuckPixelsDoNotHideAThermalBoardOrMoveItsCorners) {
  const Vec2 corner = studio_.corners_seen({pose_})[17];
  const auto expect_found_with = [&](const cv::Mat& deep, double dead, double hot) {
    SCOPED_TRACE(hot);
    deep(cv::Rect(cvRound(corner.x) + 2, cvRound(corner.y) + 1, 1, 1)).setTo(hot);
    deep(cv::Rect(0, 0, 1, 1)).setTo(hot);
    deep(cv::Rect(20, 230, 5, 5)).setTo(hot);
    deep(cv::Rect(300, 12, 3, 2)).setTo(dead);
    deep.col(8).setTo(dead);
    expect_board_in(deep);
  };
  expect_found_with(levels(CV_16U, 7900, 8150), 0, 65535);
  expect_found_with(levels(CV_32F, 293, 301), no_value, HUGE_VAL);  // Kelvin.
  expect_found_with(levels(CV_32F, -12, -4), -273, 1e30);           // Celsius.
  expect_found_with(levels(CV_32F, 0.12, 0.124), 0, 1);
}

TEST_F(DeepPicture, ABrightWindowDoesNotHideABoardInLinearLight) {
  cv::Mat light = levels(CV_32F, 0, 0.8);
  light.rowRange(0, 30).setTo(500);
  expect_board_in(light);
}

}  // namespace
}  // namespace undistort::test
