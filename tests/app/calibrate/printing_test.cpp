#include "pipeline/still_file.h"
#include "tests/app/calibrate/calibrate_fixture.h"
#include "tests/support/opencv_views.h"

namespace undistort::test {
namespace {

using PrintBoard = CalibrateFixture;

TEST_F(PrintBoard, APdfHasSquaresOfTheSizeThatItNames) {
  for (const auto& [options, millimetres] : {std::pair{"", 25.0}, {"--square 0.04", 40.0}}) {
    const Outcome outcome = start(std::string("--print-board board.pdf --overwrite ") + options)->wait();
    EXPECT_THAT(outcome.err, HasSubstr("--board 9x6 --square " + testing::PrintToString(millimetres / 1000)));
    // Two pixels to the millimetre.
    EXPECT_EQ(Process(split("pdftoppm -r 50.8 -gray -singlefile board.pdf page"), "", path()).wait().err, "");
    const Frame page = read_still(path() / "page.pgm");
    std::vector<cv::Point2f> found;
    ASSERT_TRUE(cv::findChessboardCornersSB(mat_of(page.view), to_cv(corners), found));
    EXPECT_NEAR(cv::norm(found[8] - found[0]) / 16, millimetres, 0.1);
    EXPECT_NEAR(cv::norm(found[45] - found[0]) / 10, millimetres, 0.1);
  }
}

TEST_F(PrintBoard, ABoardWithMarkersCalibratesACamera) {
  ASSERT_EQ(start("--print-board board.pdf --charuco --board 7x5 --square 0.02")->wait().exit_code, 0);
  ASSERT_EQ(start("--print-board -o board.png --charuco --board 7x5")->wait().exit_code, 0);
  tool("pdftoppm -r 127 -gray -singlefile board.pdf page");
  const Frame page = read_still(path() / "page.pgm");
  const Frame screen = read_still(path() / "board.png");
  const cv::Mat ink = mat_of(screen.view)(cv::Rect(240, 240, 8 * 240, 6 * 240));
  const cv::Mat printed = mat_of(page.view)(cv::Rect(342, 225, 800, 600));
  EXPECT_THAT(detect_markers(printed, cv::aruco::DICT_4X4_50).ids, testing::SizeIs(24));

  const BoardStudio studio(wide_lens(frame), {7, 5}, ink, 2);
  studio.photograph(studio.tour(16, 0), path() / "in");
  succeed("in --charuco --board 7x5 -o lens.yaml");
  EXPECT_NEAR(camera_in("lens.yaml").focal_length().x, 320, 1);
}

}  // namespace
}  // namespace undistort::test
