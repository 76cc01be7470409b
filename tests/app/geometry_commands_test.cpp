#include <nlohmann/json.hpp>
#include <opencv2/imgproc.hpp>

#include "config/document/npy.h"
#include "pipeline/still_file.h"
#include "tests/support/cameras.h"
#include "tests/support/frames.h"
#include "tests/support/opencv_views.h"
#include "tests/support/process.h"

namespace undistort::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

const std::string sample_left_file = "tests/config/cases/sample_left.yaml";
const std::string folding_file = "tests/config/cases/sample_stereo_m1.yaml";

void expect_refusal(const std::vector<std::string>& arguments, const std::string& cause, std::string_view input = {}) {
  const Outcome outcome = run_undistort(arguments, input);
  EXPECT_EQ(outcome.exit_code, 2);
  EXPECT_THAT(outcome.err, HasSubstr(cause));
}

TEST(InspectCommand, JsonGivesBothCameras) {
  const auto report =
      nlohmann::json::parse(run_undistort({"inspect", sample_left_file, "--json", "--frame-size", "960x720"}).out);
  EXPECT_EQ(report["source"]["model"], "radtan");
  EXPECT_NEAR(report["source"]["fx"], 803.8736, 1e-4);
  EXPECT_EQ(report["output"]["model"], "pinhole");
  EXPECT_EQ(report["output"]["width"], 960);
  EXPECT_NEAR(report["output"]["cy"], 353.6062, 1e-4);
  EXPECT_EQ(report["shares"]["fill"], 0);
}

TEST(InspectCommand, ExplainsAFoldAndDrawsIt) {
  const TempDir folder;
  const Outcome outcome = run_undistort({"inspect", folding_file, "--picture", folder / "grid.png"});
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("folds back 36.1 degrees"), HasSubstr("Field of view"), HasSubstr("Keeps")));
  const Frame picture = read_still(folder / "grid.png");
  EXPECT_EQ(mat_of(picture.view).at<cv::Vec3b>(0, 0), cv::Vec3b(200, 70, 60));
  EXPECT_EQ(mat_of(picture.view).at<cv::Vec3b>(260, 355), cv::Vec3b(255, 255, 255));
  EXPECT_GT(mat_of(picture.view).at<cv::Vec3b>(260, 336)[2], mat_of(picture.view).at<cv::Vec3b>(260, 336)[0]);
  expect_refusal({"inspect", folding_file, "--picture", folder / "grid.png"}, "--overwrite");
}

TEST(InspectCommand, DescribesALensThatHasNoSize) {
  const Outcome outcome = run_undistort({"inspect", "tests/config/cases/pincushion_diverges.yml", "--model", "radtan"});
  EXPECT_EQ(outcome.exit_code, 0);
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("k1 = 0.5"), HasSubstr("--calibration-size")));
}

TEST(InspectCommand, RefusesBadOptions) {
  expect_refusal({"inspect", "missing.yaml"}, "missing.yaml: cannot read it");
  expect_refusal({"inspect", sample_left_file, "--size", "640"}, "--size");
  expect_refusal({"inspect", sample_left_file, "--view", "wide"}, "crop, full, same");
  expect_refusal({"inspect", sample_left_file, "--rotate", "1,2"}, "--rotate");
  expect_refusal({"inspect", sample_left_file, "--fov", "200"}, "--fov");
}

TEST(InspectCommand, TakesItsOptionsFromAConfigFile) {
  const TempDir folder;
  const auto config = folder.write("view.toml", "calibration = \"" + sample_left_file +
                                                    "\"\nrotate = [-5, 2, 0]\nsize = \"320x200\"\njson = true\n");
  const Outcome typed =
      run_undistort({"inspect", "--json", "--rotate", "-5,2,0", "-c", sample_left_file, "--size", "320x200"});
  EXPECT_EQ(typed.exit_code, 0);
  EXPECT_EQ(run_undistort({"inspect", "--config", config}).out, typed.out);
}

TEST(PointsCommand, GoesBothWays) {
  EXPECT_EQ(run_undistort({"points", "-c", sample_left_file, "--view", "same"}, "0 0\n").out,
            "-46.4553437 -32.9074661\n");
  EXPECT_THAT(
      run_undistort({"points", "-c", sample_left_file, "--view", "same", "--to-source"}, "-46.4553437 -32.9074661\n")
          .out,
      testing::MatchesRegex("-?0.000000. -?0.000000.\n"));
  EXPECT_EQ(run_undistort({"points", "-c", folding_file}, "0 0\n").out, "nan nan\n");
  expect_refusal({"points", "-c", folding_file}, "line 2", "0 0\nzero\n");
}

class MapCommand : public testing::Test {
 protected:
  MapCommand() {
    // OpenCV 4 rounds positions to 1/32 px, so the picture's slopes are kept gentle.
    const Frame picture = make_frame(format_of("gray", {640, 480}));
    paint(picture.view, [](int, int x, int y) { return 140 + 100 * std::sin(0.2 * x) * std::cos(0.15 * y); });
    write_still(folder / "in.png", picture.view, false);
  }

  void run_with_view(std::vector<std::string> arguments) const {
    arguments.insert(arguments.end(), {"-c", folding_file, "--view", "full", "--size", "500x400"});
    const Outcome outcome = run_undistort(arguments);
    ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
  }
  cv::Mat picture(const std::string& name) const { return mat_of(read_still(folder / name).view).clone(); }

  TempDir folder;
};

TEST_F(MapCommand, TheMapGivesOurLinearResultInOpenCv) {
  run_with_view({"map", "-o", folder / "map.npy", "--mask", folder / "mask.png"});
  run_with_view({"file", folder / "in.png", "-o", folder / "ours.png", "--interp", "linear", "--no-antialias"});
  const std::string bytes = file_content(folder / "map.npy");
  const NpyArray array(bytes);
  ASSERT_THAT(array.shape(), testing::ElementsAre(400, 500, 2));
  cv::Mat map(400, 500, CV_32FC2);
  for (std::size_t i = 0; i < array.count(); ++i) map.ptr<float>()[i] = static_cast<float>(array.number(i));
  EXPECT_EQ(map.at<cv::Vec2f>(0, 0), cv::Vec2f(-1, -1));

  cv::Mat theirs;
  cv::remap(picture("in.png"), theirs, map, cv::noArray(), cv::INTER_LINEAR);
  EXPECT_LE(cv::norm(theirs, picture("ours.png"), cv::NORM_INF), 1);
  EXPECT_EQ(cv::norm(theirs > 0, picture("mask.png"), cv::NORM_INF), 0);
  EXPECT_EQ(file_content(folder / "map.npy.camera.yaml"), file_content(folder / "ours.png.camera.yaml"));
}

TEST_F(MapCommand, BothKindsOfMapGiveOurResultWhenFedBack) {
  run_with_view({"file", folder / "in.png", "-o", folder / "ours.png"});
  for (const std::string name : {"map.npy", "map.exr"}) {
    run_with_view({"map", "-o", folder / name});
    const Outcome outcome =
        run_undistort({"file", folder / "in.png", "--map", folder / name, "-o", folder / (name + ".png")});
    ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
    EXPECT_LE(cv::norm(picture(name + ".png"), picture("ours.png"), cv::NORM_INF), 1) << name;
  }
}

TEST_F(MapCommand, AnStMapHoldsSharesFromTheBottomLeft) {
  ASSERT_EQ(run_undistort({"map", "-c", "tests/config/cases/zero_distortion.yaml", "--frame-size", "32x18", "-o",
                           folder / "st.exr"})
                .exit_code,
            0);
  const Frame map = read_still(folder / "st.exr");
  EXPECT_NEAR(sample_at(map.view, 0, 3, 0), 3.5 / 32, 1e-6);
  EXPECT_NEAR(sample_at(map.view, 1, 3, 0), 17.5 / 18, 1e-6);
}

TEST_F(MapCommand, RefusesWhatIsNoMap) {
  expect_refusal({"map", "-c", folding_file, "-o", folder / "map.txt"}, ".npy or .exr");
  expect_refusal({"file", folder / "in.png", "--map", folder / "in.png", "-o", folder / "out.png"}, "ST map");
  const auto flat = folder.write("flat.npy", npy_float32_header(std::array{2, 2}) + std::string(16, '\0'));
  expect_refusal({"file", folder / "in.png", "--map", flat, "-o", folder / "out.png"}, "height x width x 2");
  EXPECT_FALSE(std::filesystem::exists(folder / "out.png"));
}

}  // namespace
}  // namespace undistort::test
