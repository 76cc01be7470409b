#include "tests/app/calibrate/calibrate_fixture.h"

namespace undistort::test {
namespace {

struct TargetCase {
  const char* name;
  const char* target;  // In Kalibr's format, with squares of 0.04 m.
  cv::Mat (*ink)();
  Camera (*lens)(Size);
  double margin;  // As for BoardStudio::tour().
};

class CalibrateTarget : public CalibrateFixture, public testing::WithParamInterface<TargetCase> {};

// The right camera hangs upside down, so that it counts a board without markers from the other end.
TEST_P(CalibrateTarget, GivesAPairsLensesAndPose) {
  write("target.yaml", GetParam().target);
  const Camera lens = GetParam().lens(frame);
  const BoardStudio studio = studio_for(lens, GetParam().ink());
  const std::vector<Pose> poses = studio.tour(14, GetParam().margin);
  const Pose right_from_left{rotation_about({0.01, -0.02, std::numbers::pi}), {0.4, 0.01, 0}};
  std::vector<Pose> from_right;
  from_right.reserve(poses.size());
  for (const Pose& pose : poses) from_right.push_back(right_from_left * pose);
  studio.photograph(poses, path() / "left");
  studio.photograph(from_right, path() / "right");

  const nlohmann::json report = succeed("left right --stereo --board target.yaml -o pair.yaml");
  EXPECT_EQ(report["cameras"][0]["found"], 14);
  EXPECT_EQ(report["pair"]["dropped_moments"], 0);
  EXPECT_NEAR(report["pair"]["baseline"], 0.016, 0.0001);
  const cv::FileStorage stored(path() / "pair.yaml", cv::FileStorage::READ);
  EXPECT_LT(cv::norm(cv::Matx33d(stored["R"].mat()) - to_cv(right_from_left.rotation)), 0.004);
  const cv::Matx33d k = stored["M1"].mat();
  const Camera left({static_cast<int>(stored["fisheye_model"]) == 1 ? "fisheye" : "radtan", stored["D1"].mat()},
                    camera_matrix(k(0, 0), k(1, 1), k(0, 2), k(1, 2)), frame);
  EXPECT_LT(worst_misplacement(left, lens, studio.corners_seen(poses)), 0.3);
}

cv::Mat oblong_chessboard() {
  cv::Mat ink;
  cv::resize(board_ink({9, 3}), ink, {}, 1, 1.5, cv::INTER_NEAREST);
  return ink;
}

INSTANTIATE_TEST_SUITE_P(
    , CalibrateTarget,
    testing::Values(
        TargetCase{"AprilGrid",
                   "target_type: 'aprilgrid' #gridtype\ntagCols: 4\ntagRows: 3\ntagSize: 0.04\ntagSpacing: 0.3\n",
                   [] {
                     return aprilgrid_ink({4, 3});
                   },
                   fisheye_lens, 0.3},
        TargetCase{
            "Circles",
            "target_type: circlegrid\ntargetCols: 7\ntargetRows: 5\nspacingMeters: 0.04\nasymmetricGrid: False\n",
            [] {
              return circles_ink({7, 5}, false, 0.3);
            },
            wide_lens, 1},
        TargetCase{"AsymmetricCircles",
                   "target_type: circlegrid\ntargetCols: 5\ntargetRows: 6\nspacingMeters: 0.04\nasymmetricGrid: True\n",
                   [] {
                     return circles_ink({5, 6}, true, 0.45);
                   },
                   fisheye_lens, 1},
        TargetCase{
            "OblongSquares",
            "target_type: checkerboard\ntargetCols: 9\ntargetRows: 3\nrowSpacingMeters: 0.06\ncolSpacingMeters: 0.04\n",
            oblong_chessboard, fisheye_lens, 1.1}),
    [](const auto& known) { return known.param.name; });

using KalibrTarget = CalibrateFixture;

TEST_F(KalibrTarget, AllTagsOfTwoDataSetsAreFound) {
  SKIP_WITHOUT_SHARED("footage/aprilgrid");
  std::filesystem::create_directory_symlink(std::filesystem::absolute(shared_path("footage/aprilgrid")), path() / "in");
  for (const std::string name : {"EuRoC", "TUM_VI"})
    EXPECT_EQ(succeed("in/" + name + ".png --aprilgrid -o lens.yaml", 1)["cameras"][0]["found_corners"], 4 * 36)
        << name;
}

TEST_F(KalibrTarget, AWrongFileIsRefusedWithItsCauseAndNeverOverwritten) {
  const auto expect_wrong = [&](const std::string& target, const std::string& cause) {
    write("target.yaml", target);
    EXPECT_THAT(expect_refusal("a.png --board target.yaml -o lens.yaml", 2, cause).err, HasSubstr("target.yaml: "));
  };
  const std::string tags = "target_type: aprilgrid\ntagCols: 6\ntagRows: 6\n";
  expect_wrong("cam0:\n  camera_model: pinhole\n", "has no target_type");
  expect_wrong("target_type: deltille\n", "'deltille', not aprilgrid");
  expect_wrong(tags + "tagSpacing: 0.3\n", "has no tagSize");
  expect_wrong(tags + "tagSize: 88\ntagSpacing: 0.3\n", "in metres");
  expect_wrong(tags + "tagSize: 0.088\ntagSpacing: 0.0264\n", "as a share of tagSize");
  expect_wrong("target_type: aprilgrid\ntagCols: 6.5\n", "tagCols: must be a whole number");
  expect_wrong(
      "target_type: checkerboard\ntargetCols: 6\ntargetRows: 6\nrowSpacingMeters: 0.05\ncolSpacingMeters: 0.06\n",
      "which way round");

  write("a.png", "");
  write("target.yaml", tags + "tagSize: 0.088\ntagSpacing: 0.3\n");
  expect_refusal("a.png --board target.yaml --circles -o lens.yaml", 2, "another kind of board");
  expect_refusal("a.png --board target.yaml -o target.yaml --overwrite", 2, "input");
}

}  // namespace
}  // namespace undistort::test
