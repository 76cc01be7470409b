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

TEST_F(PrintBoard, TagsAndCirclesAreDrawnAsOtherToolsDrawThem) {
  write("tags.yaml", "target_type: aprilgrid\ntagCols: 4\ntagRows: 3\ntagSize: 0.04\ntagSpacing: 0.25\n");
  const auto inked_part = [](const cv::Mat& sheet) { return sheet(cv::boundingRect(sheet < 100)); };
  for (const auto& [options, ink] :
       {std::pair{"--board tags.yaml", aprilgrid_ink({4, 3}, 0.25)},
        {"--circles --board 4x3 --square 0.04", circles_ink({4, 3}, false, 0.25)},
        {"--asymmetric-circles --board 3x4 --square 0.04", circles_ink({3, 4}, true, 0.35)}}) {
    for (const std::string file : {"board.pdf", "board.png"})
      ASSERT_EQ(start("--overwrite --print-board " + file + " " + options)->wait().exit_code, 0) << options;
    // 96 pixels to the square, as the ink has.
    tool("pdftoppm -r 60.96 -gray -singlefile board.pdf page");
    const cv::Mat expected = inked_part(ink);
    for (const std::string file : {"page.pgm", "board.png"}) {
      const Frame picture = read_still(path() / file);
      const cv::Mat drawn = inked_part(mat_of(picture.view));
      if (file == "page.pgm") {
        EXPECT_NEAR(drawn.cols, expected.cols, 2) << options;
      }
      cv::Mat scaled;
      cv::resize(drawn, scaled, expected.size(), 0, 0, cv::INTER_AREA);
      cv::Mat unlike = (scaled < 128) != (expected < 128);
      // Edges may fall either way.
      cv::erode(unlike, unlike, cv::Mat(), {-1, -1}, 1, cv::BORDER_CONSTANT, 0);
      EXPECT_EQ(cv::countNonZero(unlike), 0) << file << " " << options;
    }
  }
}

}  // namespace
}  // namespace undistort::test
