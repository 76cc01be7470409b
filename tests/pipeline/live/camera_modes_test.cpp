#include "pipeline/live/v4l2/camera_modes.h"

#include <gmock/gmock.h>
#include <spdlog/fmt/fmt.h>

#include "warp/error.h"

namespace undistort::test {
namespace {

std::string chosen_mode(const CameraWish& wish) {
  const DeviceFormat* yuyv = find_device_format(V4L2_PIX_FMT_YUYV);
  const DeviceFormat* mjpeg = find_device_format(V4L2_PIX_FMT_MJPEG);
  const DeviceFormat* gray = find_device_format(V4L2_PIX_FMT_GREY);
  const std::vector<CameraMode> webcam{{gray, {640, 480}, {30, 1}},       {mjpeg, {640, 480}, {30, 1}},
                                       {yuyv, {640, 480}, {30000, 1001}}, {yuyv, {1920, 1080}, {5, 1}},
                                       {mjpeg, {1920, 1080}, {30, 1}},    {mjpeg, {1920, 1080}, {15, 1}},
                                       {mjpeg, {1280, 720}, {60, 1}},     {mjpeg, {864, 480}, {30, 1}}};
  try {
    const CameraMode mode = choose_mode(webcam, wish, "camera");
    return fmt::format("{} {} {:.0f}", mode.format->name(), to_string(mode.size), av_q2d(mode.rate));
  } catch (const UsageError& refusal) {
    return refusal.what();
  }
}

TEST(CameraModes, TheCalibrationsSizeComesFirstThenTheRateThenTheCheapestColour) {
  EXPECT_EQ(chosen_mode({{1920, 1080}, true}), "mjpeg 1920x1080 30");
  EXPECT_EQ(chosen_mode({{640, 480}, true}), "yuyv422 640x480 30");
}

TEST(CameraModes, AFormatOrARateCanBeAskedFor) {
  EXPECT_EQ(chosen_mode({.size = {1920, 1080}, .format = "yuyv422"}), "yuyv422 1920x1080 5");
  EXPECT_EQ(chosen_mode({.size = {1920, 1080}, .rate = AVRational{14, 1}}), "mjpeg 1920x1080 15");
  EXPECT_THAT(chosen_mode({.size = {640, 480}, .format = "nv12"}), testing::HasSubstr("no format called nv12"));
}

TEST(CameraModes, AMissingSizeGivesTheNearestOfItsShapeOrARefusal) {
  EXPECT_EQ(chosen_mode({{3840, 2160}, true}), "mjpeg 1920x1080 30");
  EXPECT_EQ(chosen_mode({{960, 540}, true}), "mjpeg 1280x720 60");
  EXPECT_EQ(chosen_mode({{1920, 1088}, true}), "mjpeg 1920x1080 30");
  EXPECT_THAT(chosen_mode({{3840, 2160}, false}), testing::HasSubstr("no mode of 3840x2160"));
  EXPECT_THAT(chosen_mode({{1000, 1000}, true}), testing::HasSubstr("nor one of that shape"));
}

}  // namespace
}  // namespace undistort::test
