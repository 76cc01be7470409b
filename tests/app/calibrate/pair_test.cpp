#include "pipeline/still_file.h"
#include "tests/app/calibrate/calibrate_fixture.h"
#include "tests/support/opencv_views.h"

namespace undistort::test {
namespace {

class CalibratePair : public CalibrateFixture {
 protected:
  // Into left/ and right/.
  void photograph_pair(const Pose& right_from_left) const {
    const BoardStudio left = studio_for(fisheye_lens(frame));
    const BoardStudio right = studio_for(fisheye_lens(frame).reframed({{{1.02, 0}, {0, 1.02}}, {-9, -3}}, frame));
    std::vector<Pose> poses = left.tour(20, 1.8);
    left.photograph(poses, path() / "left");
    for (Pose& pose : poses) pose = right_from_left * pose;
    right.photograph(poses, path() / "right");
  }

  // For squares of 0.04 m.
  void expect_pose(const std::string& file, const Pose& truth) const {
    const cv::FileStorage stored(path() / file, cv::FileStorage::READ);
    const Vec3 metres = truth.translation * 0.04;
    EXPECT_LT(cv::norm(cv::Vec3d(stored["T"].mat()), cv::Vec3d(metres.x, metres.y, metres.z)), 0.0005);
    EXPECT_LT(cv::norm(cv::Matx33d(stored["R"].mat()) - to_cv(truth.rotation)), 0.002);
    EXPECT_EQ(static_cast<int>(stored["fisheye_model"]), 1);
  }

  std::vector<cv::Point2f> corners_in(const std::string& file) const {
    const Frame picture = read_still(path() / file);
    std::vector<cv::Point2f> found;
    if (!cv::findChessboardCorners(mat_of(picture.view), to_cv(corners), found)) return {};
    cv::cornerSubPix(mat_of(picture.view), found, {5, 5}, {-1, -1}, {cv::TermCriteria::COUNT, 40, 0});
    return found;
  }

  const Pose rig_{rotation_about({0.01, -0.03, 0.02}), {-1.5, 0.03, 0.02}};
};

TEST_F(CalibratePair, PhotographsAreRectifiedToMatchingRowsFromEitherFormat) {
  SKIP_WITHOUT_SHARED("photos");
  std::filesystem::create_directory_symlink(std::filesystem::absolute(shared_path("photos")), path() / "photos");
  const std::string inputs = "photos/left%02d.jpg photos/right%02d.jpg --stereo";
  for (const auto& [written, read] :
       {std::pair{" -o pair.yaml", " -c pair.yaml"}, {" -o l.yaml -o r.yaml", " -c l.yaml -c r.yaml"}}) {
    EXPECT_EQ(succeed(inputs + " --square 0.025" + written)["pair"]["moments"], 13);
    tool(undistort_program() + " file " + inputs + read + " -o l%d.png -o r%d.png --pix-fmt gray --overwrite");
    std::vector<double> rows;
    for (const std::string& name : names()) {
      if (!name.starts_with("l") || !name.ends_with(".png")) continue;
      const std::vector<cv::Point2f> left = corners_in(name);
      const std::vector<cv::Point2f> right = corners_in("r" + name.substr(1));
      for (std::size_t i = 0; i < std::min(left.size(), right.size()); ++i) rows.push_back(left[i].y - right[i].y);
    }
    ASSERT_GE(rows.size(), 11U * 54);
    const double rms = cv::norm(rows) / std::sqrt(rows.size());
    EXPECT_LE(rms, 0.25);
    RecordProperty("px", std::to_string(rms) + " over " + std::to_string(rows.size()));
  }
}

TEST_F(CalibratePair, FoldersTwoVideosAndOneSideBySideGiveTheTruePose) {
  photograph_pair(rig_);
  ffmpeg(
      "-i left/%02d.pgm -i right/%02d.pgm -filter_complex [0][1]hstack[b] -map [b] -c:v ffv1 both.mkv -map 0 -c:v ffv1 "
      "l.mkv "
      "-map 1 -c:v ffv1 r.mkv");
  for (const std::string inputs : {"left right", "l.mkv r.mkv", "both.mkv"}) {
    const nlohmann::json pair = succeed(inputs + " --stereo --square 0.04 -o pair.yaml")["pair"];
    EXPECT_NEAR(pair["baseline"], 0.06, 0.0003);
    EXPECT_LT(pair["row_error"], 0.1);
    expect_pose("pair.yaml", rig_);
  }
}

TEST_F(CalibratePair, ACameraMayHangUpsideDown) {
  const Pose hanging = Pose{rotation_about({0, 0, std::numbers::pi})} * rig_;
  photograph_pair(hanging);
  succeed("left right --stereo --square 0.04 -o pair.yaml");
  expect_pose("pair.yaml", hanging);
}

TEST_F(CalibratePair, CamerasOfTwoSizesAreRefusedOneFileBeforeAnyBoardIsFound) {
  ffmpeg("-f lavfi -i testsrc2=s=160x120:d=0.2 l.mkv -s 320x240 r.mkv");
  expect_refusal("l.mkv r.mkv --stereo --square 0.04 -o pair.yaml", 2, "each needs an -o of its own");
  expect_refusal("l.mkv r.mkv --stereo --square 0.04 -o l.yaml -o r.yaml", 1, "the board is in no picture");
}

TEST_F(CalibratePair, AMismatchedMomentIsDroppedAndAMismatchedRunRefused) {
  photograph_pair(rig_);
  ffmpeg("-i left/%02d.pgm -c:v ffv1 l.mkv");
  ffmpeg("-start_number 1 -i right/%02d.pgm -c:v ffv1 late.mkv");
  expect_refusal("l.mkv late.mkv --stereo --square 0.04 -o pair.yaml", 1, "at the same moments");
  expect_refusal("left left --stereo --square 0.04 -o pair.yaml", 1, "one camera");
  expect_refusal("right left --stereo --square 0.04 -o pair.yaml", 1, "give the left one's inputs first");

  std::filesystem::copy_file(path() / "right/14.pgm", path() / "right/15.pgm",
                             std::filesystem::copy_options::overwrite_existing);
  EXPECT_EQ(succeed("left right --stereo --square 0.04 -o pair.yaml")["pair"]["dropped_moments"], 1);
  expect_pose("pair.yaml", rig_);
}

}  // namespace
}  // namespace undistort::test
