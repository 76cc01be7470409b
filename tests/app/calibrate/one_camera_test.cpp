#include "pipeline/still_file.h"
#include "tests/app/calibrate/calibrate_fixture.h"
#include "tests/support/opencv_views.h"

namespace undistort::test {
namespace {

using Calibrate = CalibrateFixture;

struct KnownLens {
  const char* name;
  Camera (*make)(Size);
  const char* model;
  bool has_markers;
};

class CalibrateKnownLens : public CalibrateFixture, public testing::WithParamInterface<KnownLens> {};

TEST_P(CalibrateKnownLens, IsRecoveredWhereTheBoardWent) {
  const KnownLens& known = GetParam();
  const Camera lens = known.make({960, 720});
  const BoardStudio studio = studio_for(lens, known.has_markers ? cv::aruco::DICT_5X5_100 : -1);
  const std::vector<Pose> poses = studio.tour(20, known.has_markers ? -0.5 : 1.1);
  studio.photograph(poses, path() / "in");
  const nlohmann::json report = succeed(known.has_markers ? "in --charuco -o lens.yaml" : "in -o lens.yaml");

  const Camera found = camera_in("lens.yaml");
  EXPECT_EQ(found.spec().model, known.model);
  EXPECT_LT(worst_misplacement(found, lens, studio.corners_seen(poses)), 0.3);
  // Which shows that pixel centres are where OpenCV has them.
  EXPECT_LT(norm(found.principal_point() - lens.principal_point()), 0.3);
  EXPECT_LT(report["cameras"][0]["chosen"]["held_out_error"], 0.1);
  tool(undistort_program() + " file in/00.pgm -c lens.yaml -o straight.png");
}

INSTANTIATE_TEST_SUITE_P(, CalibrateKnownLens,
                         testing::Values(KnownLens{"Wide", wide_lens, "radtan", false},
                                         KnownLens{"WideWithMarkers", wide_lens, "radtan", true},
                                         KnownLens{"Fisheye", fisheye_lens, "fisheye", false},
                                         KnownLens{"FisheyeWithMarkers", fisheye_lens, "fisheye", true},
                                         KnownLens{"Circular", circular_lens, "fisheye", false}),
                         [](const auto& known) { return known.param.name; });

TEST_F(Calibrate, PhotographsGiveThePublishedCameraInAFileThatOpenCvLoads) {
  SKIP_WITHOUT_SHARED("photos");
  std::filesystem::create_directory_symlink(std::filesystem::absolute(shared_path("photos")), path() / "photos");
  const nlohmann::json report = succeed("photos/left%02d.jpg --board 9x6 --format opencv -o lens.yaml")["cameras"][0];
  EXPECT_EQ(report["views"].size(), 13U);
  EXPECT_EQ(report["dropped_corners"], 0);
  EXPECT_LE(report["chosen"]["error"], 0.25);

  const cv::FileStorage file(path() / "lens.yaml", cv::FileStorage::READ);
  const cv::Matx33d k = file["camera_matrix"].mat();
  EXPECT_NEAR(k(0, 0), 533, 5.33);
  EXPECT_EQ(file["distortion_coefficients"].mat().total(), 5U);
  EXPECT_EQ(camera_in("lens.yaml").focal_length().x, k(0, 0));
}

TEST_F(Calibrate, AVideosSharpFramesAreTakenAndItsBlurredOnesLeft) {
  const Camera lens = fisheye_lens(frame);
  const BoardStudio studio = studio_for(lens);
  const std::vector<Pose> poses = studio.tour(24);
  studio.photograph(poses, path() / "in");
  // Of each view's eight frames, the third alone is sharp.
  ffmpeg(
      "-r 3 -i in/%02d.pgm -vf fps=24,avgblur=4:1:1:enable='not(eq(mod(n,8),2))' -pix_fmt yuv420p10le -c:v ffv1 "
      "in.mkv");
  const nlohmann::json views = succeed("in.mkv -o lens.yaml")["cameras"][0]["views"];
  EXPECT_GE(views.size(), 20U);
  for (const std::string name : views) EXPECT_EQ(std::lround(24 * std::stod(split(name).at(2))) % 8, 2) << name;
  EXPECT_LT(worst_misplacement(camera_in("lens.yaml"), lens, studio.corners_seen(poses)), 0.3);
}

TEST_F(Calibrate, ABentBoardIsDroppedAndADamagedFileIsReported) {
  const Camera lens = wide_lens(frame);
  const BoardStudio studio = studio_for(lens);
  const std::vector<Pose> poses = studio.tour(16);
  studio.photograph(poses, path() / "in");
  cv::Mat bent = studio.shoot(studio.pose_at({250, 200}, 0.4, {0.3, 0.2, 0}));
  for (int y = 0; y < bent.rows; ++y) {
    cv::warpAffine(bent.row(y).clone(), bent.row(y), cv::Matx23d(1, 0, 2.5 * std::sin(y / 25.0), 0, 1, 0),
                   {bent.cols, 1});
  }
  save_gray(bent, path() / "in/bent.pgm");
  write("in/empty.png", "");
  write("in/notes.txt", "taken on Tuesday");

  EXPECT_EQ(succeed("in -o lens.yaml", 3)["cameras"][0]["dropped_views"], nlohmann::json{"in/bent.pgm"});
  EXPECT_LT(worst_misplacement(camera_in("lens.yaml"), lens, studio.corners_seen(poses)), 0.3);
}

TEST_F(Calibrate, ColourAndTwelveBitsInSixteenAreRead) {
  const BoardStudio studio = studio_for(wide_lens(frame));
  studio.photograph(studio.tour(12), path() / "in");
  ffmpeg("-i in/%02d.pgm -pix_fmt rgb24 rgb%d.bmp -vf format=gray16,lut=val/16 deep%d.png");
  for (const std::string input : {"rgb%d.bmp", "deep%d.png"}) {
    EXPECT_EQ(succeed(input + " -o lens.yaml")["cameras"][0]["found"], 12);
    EXPECT_NEAR(camera_in("lens.yaml").focal_length().x, 320, 1);
  }
}

TEST_F(Calibrate, PicturesOfAnOddSizeAreLeftOutAndNamedEvenIfTheyComeFirst) {
  const BoardStudio studio = studio_for(wide_lens(frame));
  studio.photograph(studio.tour(12), path() / "in");
  ffmpeg("-i in/03.pgm -vf pad=641:481 -y in/0.png");
  // These outnumber the views, but do not show the board.
  ffmpeg("-f lavfi -i testsrc2=s=64x48 -frames:v 14 in/thumbnail%d.png");
  const Outcome outcome = start("in -o lens.yaml --json")->wait();
  ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("in/0.png: left out at 641x481, since most views are 640x480"));
  const nlohmann::json report = nlohmann::json::parse(outcome.out);
  EXPECT_EQ(report["left_out"].size(), 15U);
  EXPECT_EQ(report["cameras"][0]["searched"], 12);
  EXPECT_EQ(camera_in("lens.yaml").size(), frame);
}

TEST_F(Calibrate, ADashcamsBareCornersAreNotBent) {
  SKIP_WITHOUT_SHARED("footage/dashcam-chessboards");
  std::filesystem::create_directory_symlink(std::filesystem::absolute(shared_path("footage/dashcam-chessboards")),
                                            path() / "in");
  const nlohmann::json report = succeed("in -o lens.yaml");
  EXPECT_EQ(report["left_out"], (nlohmann::json{"in/calibration7.jpg", "in/calibration15.jpg"}));
  EXPECT_EQ(report["cameras"][0]["chosen"]["model"], "radtan");
  EXPECT_EQ(report["cameras"][0]["chosen"]["coefficient_count"], 4);
}

TEST_F(Calibrate, TooFewViewsAreRefusedHoweverOftenTheyRepeat) {
  const BoardStudio studio = studio_for(wide_lens(frame));
  studio.photograph(studio.tour(5), path() / "in");
  expect_refusal("in in in -o lens.yaml", 1, "8 sharp, different views of the board, and this has 5");
  expect_refusal("in --board 12x9 -o lens.yaml", 1, "12x9 is a board of 13 by 10 squares");
}

TEST_F(Calibrate, BareCornersAreNamedAndDrawnAndTheOldFileStays) {
  const BoardStudio studio = studio_for(wide_lens(frame));
  std::vector<Pose> poses = studio.tour(24);
  std::erase_if(poses, [](const Pose& pose) { return pose.translation.x < 0; });
  studio.photograph(poses, path() / "in");
  write("lens.yaml", "earlier");
  write("seen.png", "");
  const Outcome outcome = expect_refusal("in -o lens.yaml --picture seen.png --overwrite", 1,
                                         "far from the top left and bottom left corners");
  EXPECT_THAT(outcome.out, testing::ContainsRegex("\\| {16,}[ .]*##"));
  EXPECT_EQ(file_content(path() / "lens.yaml"), "earlier");
  const Frame picture = read_still(path() / "seen.png");
  const auto ink = [&](int x) { return 255 - cv::mean(mat_of(picture.view)(cv::Rect(x, 10, 250, 700)))[0]; };
  EXPECT_EQ(ink(10), 0);
  EXPECT_GT(ink(700), 3);

  studio.photograph(studio.tour(16, 1.1, 0.3), path() / "middle");
  expect_refusal("middle -o new.yaml", 1, "corners, where the lens would be a guess");
}

TEST_F(Calibrate, ABoardThatIsNeverTiltedIsRefused) {
  const BoardStudio studio = studio_for(narrow_lens(frame));
  std::vector<Pose> poses = studio.tour(16, 1.6, 1, 0);
  for (Pose& pose : poses) pose.rotation = {};
  studio.photograph(poses, path() / "in");
  expect_refusal("in -o lens.yaml", 1, "tilted by about 30 degrees");

  studio.photograph(studio.tour(16, 1.1, 1, 0), path() / "facing");
  expect_refusal("facing -o lens.yaml", 1, "tilted by about 30 degrees");
}

TEST_F(Calibrate, ViewsAtSeveralZoomsAreRefused) {
  for (int zoom = 0; zoom < 3; ++zoom) {
    const Camera lens = wide_lens(frame);
    const double scale = 1 + 0.15 * zoom;
    const BoardStudio studio =
        studio_for(lens.reframed({{{scale, 0}, {0, scale}}, frame_center(frame) * (1 - scale)}, frame));
    studio.photograph(studio.tour(9 + zoom), path() / std::to_string(zoom));
  }
  expect_refusal("0 1 2 -o lens.yaml", 1, "turn off zoom");
}

TEST_F(Calibrate, TwoCamerasOfOneMakeAreNotBlended) {
  for (int unit = 0; unit < 2; ++unit) {
    const BoardStudio studio =
        studio_for(wide_lens(frame).reframed({{{1, 0}, {0, 1}}, {-9.0 * unit, 4.0 * unit}}, frame));
    studio.photograph(studio.tour(12 + unit), path() / std::to_string(unit));
  }
  expect_refusal("0 1 -o lens.yaml", 1, "--stereo for a pair");
}

TEST_F(Calibrate, AModelThatFoldsIsNotWrittenEvenOnRequest) {
  const BoardStudio studio = studio_for(circular_lens({800, 600}));
  studio.photograph(studio.tour(16), path() / "in");
  expect_refusal("in --model radtan -o lens.yaml", 1, "--model fisheye");
}

TEST_F(Calibrate, WrongOptionsAreRefusedBeforeAnyWork) {
  ffmpeg(bars + "in.mp4 -frames:v 1 a.png -frames:v 1 -s 320x240 b.png");
  write("old.yaml", "");
  std::filesystem::create_directory(path() / "empty");
  expect_refusal("-o lens.yaml", 2, "give a video");
  expect_refusal("in.mp4", 2, "give one -o");
  expect_refusal("in.mp4 -o old.yaml", 2, "--overwrite");
  expect_refusal("in.mp4 -o lens.json", 2, "ends in .yaml");
  expect_refusal("in.mp4 -o lens.yaml --board 2x9", 2, "3 to 43");
  expect_refusal("in.mp4 -o lens.yaml --board 9by6", 2, "not a size such as 9x6, and there is no such file");
  expect_refusal("in.mp4 -o lens.yaml --aprilgrid --board 25x25", 2, "at most 587 tags");
  expect_refusal("in.mp4 -o lens.yaml --charuco --circles", 2, "only one of");
  expect_refusal("in.mp4 -o lens.yaml --square 25", 2, "25 mm is 0.025");
  expect_refusal("in.mp4 -o lens.yaml --display", 2, "for a camera or a stream");
  expect_refusal("in.mp4 -o lens.yaml --frame-size 160x120", 2, "a stream or a pipe");
  expect_refusal("a.png -o lens.yaml --picture a.png --overwrite", 2, "a.png");
  expect_refusal("a.png b.png -o lens.yaml", 2, "b.png: is 320x240, but a.png is 160x120");
  expect_refusal("empty -o lens.yaml", 2, "empty: has no");
  expect_refusal("a.png missing.png -o lens.yaml", 1, "missing.png");
  expect_refusal("a.png a.png --stereo -o lens.yaml", 2, "--square");
  expect_refusal("a.png a.png a.png --stereo --square 0.02 -o lens.yaml", 2, "as many");
  expect_refusal("a.png --stereo --square 0.02 -o lens.yaml --format ros", 2, "an -o for each camera");
  expect_refusal("--print-board board.svg", 2, ".pdf or .png");
}

}  // namespace
}  // namespace undistort::test
