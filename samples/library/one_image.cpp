// one_image: a cv::Mat and a point, from K and D.

#include <undistort/opencv.h>

#include <cstdio>

int main() try {
  const cv::Matx33d matrix(500, 0, 319.5, 0, 500, 239.5, 0, 0, 1);
  const cv::Vec4d distortion(-0.28, 0.09, 0, 0);
  undistort::Undistorter undistorter({.intrinsics = undistort::intrinsics(matrix, distortion, {640, 480})});

  cv::Mat image(480, 640, CV_8U, cv::Scalar(0));
  image.at<std::uint8_t>(80, 100) = 255;
  const cv::Mat corrected = undistort::correct(undistorter, image);
  cv::Point brightest;
  cv::minMaxLoc(corrected, nullptr, nullptr, nullptr, &brightest);

  std::array points{undistort::Point{100, 80}};
  undistorter.to_output(points);
  std::printf("the dot is at %d, %d, and its point at %.0f, %.0f\n", brightest.x, brightest.y, points[0].x,
              points[0].y);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
