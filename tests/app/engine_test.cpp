// The command on each backend.

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <opencv2/calib3d.hpp>
#include <opencv2/imgproc.hpp>
#if CV_VERSION_MAJOR >= 5
#include <opencv2/objdetect.hpp>
#endif

#include "pipeline/still_file.h"
#include "tests/support/backends.h"
#include "tests/support/opencv_views.h"
#include "tests/support/process.h"

namespace undistort::test {
namespace {

class EachBackend : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "cuda") {
      SKIP_WITHOUT_GPU();
    }
  }
};

// The squared distance of each of a 9 x 6 board's corners from the line through its row.
std::vector<double> squared_row_errors(const cv::Mat& picture) {
  std::vector<cv::Point2f> corners;
  if (!cv::findChessboardCorners(picture, {9, 6}, corners)) return {};
  cv::cornerSubPix(picture, corners, {5, 5}, {-1, -1}, {cv::TermCriteria::EPS | cv::TermCriteria::COUNT, 50, 1e-3});
  std::vector<double> errors;
  for (auto first = corners.begin(); first != corners.end(); first += 9) {
    const std::vector<cv::Point2f> row(first, first + 9);
    cv::Vec4f line;
    cv::fitLine(row, line, cv::DIST_L2, 0, 0.01, 0.01);
    for (const cv::Point2f p : row)
      errors.push_back(std::pow((p.x - line[2]) * line[1] - (p.y - line[3]) * line[0], 2));
  }
  return errors;
}

TEST_P(EachBackend, PhotographedChessboardRowsComeOutStraight) {
  SKIP_WITHOUT_SHARED("photos");
  const TempDir dir;
  std::vector<double> errors;
  for (const auto& photo : std::filesystem::directory_iterator(shared_path("photos"))) {
    if (!photo.path().filename().string().starts_with("left")) continue;
    const Outcome run = run_undistort({"file", photo.path(), "-c", shared_path("cases/sample_left.yaml"), "-o",
                                       dir / "out.png", "--pix-fmt", "gray", "--overwrite", "--backend", GetParam()});
    ASSERT_EQ(run.exit_code, 0) << run.err;
    const std::vector<double> board = squared_row_errors(mat_of(read_still(dir / "out.png").view));
    errors.insert(errors.end(), board.begin(), board.end());
  }
  ASSERT_EQ(errors.size(), 13 * 54);
  const double rms = std::sqrt(cv::mean(errors)[0]);
  EXPECT_LE(rms, 0.12);
  RecordProperty("px", std::to_string(rms));
}

TEST_P(EachBackend, BenchReportsEachStageAgainstItsLimit) {
  const Outcome run =
      run_undistort({"bench", "--json", "--size", "320x240", "--transfer", "copy", "--backend", GetParam()});
  ASSERT_EQ(run.exit_code, 0) << run.err;
  const auto report = nlohmann::json::parse(run.out);
  EXPECT_EQ(report["backend"], GetParam());
  EXPECT_EQ(report["stages"].size(), GetParam() == "cuda" ? 7 : 3);
  for (const auto& stage : report["stages"]) EXPECT_GT(stage["fps"], 0);
  EXPECT_GT(report["stages"]["cpu_warp"]["limit_fps"], 0);
}

INSTANTIATE_TEST_SUITE_P(, EachBackend, testing::Values("cpu", "cuda"),
                         [](const auto& backend) { return backend.param; });

TEST(BackendChoice, CudaFailsRatherThanFallBackAndAutoSaysWhatItChose) {
  const TempDir dir;
  write_still(dir / "in.png", make_frame({.layout = &pixel_layout("gray"), .size = {96, 64}}).view, false);
  const auto run_without_gpu = [&](const char* backend) {
    return Process({"env", "CUDA_VISIBLE_DEVICES=", undistort_program(), "file", dir / "in.png", "-c",
                    "samples/wide-6mp.yaml", "-o", dir / "out.png", "--backend", backend})
        .wait();
  };
  EXPECT_EQ(run_without_gpu("cuda").exit_code, 1);
  EXPECT_FALSE(std::filesystem::exists(dir / "out.png"));
  const Outcome automatic = run_without_gpu("auto");
  EXPECT_EQ(automatic.exit_code, 0);
  EXPECT_THAT(automatic.err, testing::HasSubstr("using the CPU"));
}

}  // namespace
}  // namespace undistort::test
