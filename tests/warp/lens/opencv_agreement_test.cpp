#include <opencv2/calib3d.hpp>

#include "tests/support/cameras.h"

namespace undistort::test {
namespace {

std::vector<cv::Point3d> grid_of_rays(double extent) {
  std::vector<cv::Point3d> rays;
  for (int y = -10; y <= 10; ++y) {
    for (int x = -10; x <= 10; ++x) rays.emplace_back(x * extent / 10, y * extent / 10, 1);
  }
  return rays;
}

void expect_same_pixels(const Camera& camera, const std::vector<cv::Point3d>& rays,
                        const std::vector<cv::Point2d>& pixels) {
  ASSERT_EQ(rays.size(), pixels.size());
  for (std::size_t i = 0; i < rays.size(); ++i) {
    const Vec3 ray{rays[i].x, rays[i].y, rays[i].z};
    ASSERT_THAT(camera.project(ray), is_near({pixels[i].x, pixels[i].y}, 1e-9));
    ASSERT_LT(angle_between(camera.unproject({pixels[i].x, pixels[i].y}), ray), 1e-10);
  }
}

TEST(OpenCvAgreement, RadialTangentialWithEachNumberOfTerms) {
  const std::vector<double> all{-0.2,  0.05,  0.002,  -0.001, -0.005, 0.1,  0.01,
                                0.001, 0.002, -0.001, 0.001,  0.0005, 0.05, -0.08};
  const std::vector<cv::Point3d> rays = grid_of_rays(0.8);
  for (const int count : {4, 5, 8, 12, 14}) {
    SCOPED_TRACE(count);
    const std::vector<double> terms(all.begin(), all.begin() + count);
    std::vector<cv::Point2d> pixels;
    cv::projectPoints(rays, cv::Vec3d(), cv::Vec3d(), cv::Matx33d(400, 0, 325, 0, 410, 236, 0, 0, 1), terms, pixels);
    expect_same_pixels(vga_camera({"radtan", terms}), rays, pixels);
  }
}

TEST(OpenCvAgreement, FisheyeWithSkew) {
  const std::vector<double> terms{-0.04, 0.01, -0.003, 0.0002};
  const std::vector<cv::Point3d> rays = grid_of_rays(5);
  std::vector<cv::Point2d> pixels;
  cv::fisheye::projectPoints(rays, pixels, cv::Vec3d(), cv::Vec3d(), cv::Matx33d(400, 0, 325, 0, 410, 236, 0, 0, 1),
                             terms,
                             /*alpha=*/0.01);
  expect_same_pixels({{"fisheye", terms}, camera_matrix(400, 410, 325, 236, 4), {640, 480}}, rays, pixels);
}

TEST(OpenCvAgreement, UnifiedIsAPinholeBehindTheSphere) {
  constexpr double xi = 1.4;
  const std::vector<cv::Point3d> rays = grid_of_rays(3);
  std::vector<cv::Point3d> on_sphere = rays;
  for (cv::Point3d& point : on_sphere) point /= cv::norm(point);
  std::vector<cv::Point2d> pixels;
  cv::projectPoints(on_sphere, cv::Vec3d(), cv::Vec3d(0, 0, xi), cv::Matx33d(400, 0, 325, 0, 410, 236, 0, 0, 1),
                    std::vector{-0.1, 0.05, 0.001, -0.002}, pixels);
  expect_same_pixels(vga_camera({"unified", {xi, -0.1, 0.05, 0.001, -0.002}}), rays, pixels);
}

}  // namespace
}  // namespace undistort::test
