#include <opencv2/imgproc.hpp>

#include "tests/support/backends.h"
#include "tests/support/opencv_views.h"
#include "tests/support/zone_plate.h"
#include "warp/map/tile_map.h"

namespace undistort::test {
namespace {

using Antialiasing = BackendTest;

TEST_P(Antialiasing, AShrunkZonePlateIsTenDecibelsCloserThanOpenCvs) {
  const Frame plate = ZonePlate::picture();
  const Frame reference = ZonePlate::reference();
  cv::Mat theirs;
  cv::remap(mat_of(plate.view), theirs, dense_map(*ZonePlate::view()), {}, cv::INTER_CUBIC, cv::BORDER_REPLICATE);
  for (const Interpolation filter : {Interpolation::linear, Interpolation::cubic, Interpolation::lanczos}) {
    const Frame ours = warped(ZonePlate::view(), plate.view, {filter});
    EXPECT_GE(cv::PSNR(mat_of(ours.view), mat_of(reference.view)), cv::PSNR(theirs, mat_of(reference.view)) + 10);
  }
}

TEST_P(Antialiasing, WithoutItSamplingIsOpenCvs) {
  const Frame plate = ZonePlate::picture();
  const MappingPtr view = scaling(ZonePlate::size, {192, 192});
  cv::Mat theirs;
  cv::remap(mat_of(plate.view), theirs, dense_map(*view), {}, cv::INTER_LINEAR);
  const Frame ours = warped(view, plate.view, {Interpolation::linear, false});
  EXPECT_LE(cv::norm(mat_of(ours.view), theirs, cv::NORM_INF), 1);
}

// A step in the filter's width would show as a step in the contrast of fine stripes.
TEST_P(Antialiasing, ContrastFallsWithoutASeam) {
  const Frame stripes = make_frame(format_of("gray16", {64, 1024}));
  paint(stripes.view, [](int, int, int y) { return 32768 + 20000 * std::cos(2 * y); });
  // Column x shrinks the picture 1 + x / 512 times, and row 32 always lands on a crest.
  const auto mapping = std::make_shared<FunctionMapping>(Size{64, 1024}, Size{512, 64}, [](Vec2 p) {
    return Vec2{20, 355 + (p.y - 32) * (1 + p.x / 512)};
  });
  const Frame output = warped(mapping, stripes.view, {});
  for (int x = 1; x < 512; ++x) {
    EXPECT_NEAR(sample_at(output.view, 0, x, 32), sample_at(output.view, 0, x - 1, 32), 200) << x;
  }
  EXPECT_GT(sample_at(output.view, 0, 0, 32) - sample_at(output.view, 0, 511, 32), 10000);
}

RUN_ON_EVERY_BACKEND(Antialiasing);

}  // namespace
}  // namespace undistort::test
