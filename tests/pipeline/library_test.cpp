#include <gmock/gmock.h>
#include <undistort/opencv.h>
#include <undistort/video.h>

#include <future>
#include <opencv2/calib3d.hpp>
#include <opencv2/imgproc.hpp>

#include "tests/pipeline/file_fixture.h"
#include "tests/support/backends.h"
#include "tests/support/frames.h"

namespace undistort::test {
namespace {

const cv::Matx33d library_camera(260, 0, 161, 0, 250, 118, 0, 0, 1);
const std::vector<double> library_lens{-0.25, 0.06, 0.001, -0.002};

GeometrySettings same_view() {
  return {.intrinsics = intrinsics(library_camera, library_lens, {320, 240}), .view = {.framing = Framing::same}};
}

cv::Mat smooth_picture(int type, int seed = 1) {
  cv::Mat coarse(15, 20, CV_MAKETYPE(CV_32F, CV_MAT_CN(type)));
  cv::RNG(seed).fill(coarse, cv::RNG::UNIFORM, 40, 200);
  cv::Mat picture;
  cv::resize(coarse, picture, {320, 240}, 0, 0, cv::INTER_CUBIC);
  picture.convertTo(picture, type);
  return picture;
}

// The suite's own engine is for one instruction set or for CUDA.
class Library : public BackendTest {};
RUN_ON_EVERY_BACKEND(Library);

TEST_P(Library, EveryTypeOfMatComesOutAsOpenCvCorrectsIt) {
  Undistorter undistorter(same_view(), engine_settings());
  for (const int depth : {CV_8U, CV_16U, CV_32F}) {
    for (int channels = 1; channels <= 4; ++channels) {
      const cv::Mat source = smooth_picture(CV_MAKETYPE(depth, channels));
      cv::Mat expected;
      cv::undistort(source, expected, library_camera, library_lens);
      // Its filter is linear, and its positions are rounded to 1/32 px on slopes of up to 20 a pixel.
      EXPECT_LE(cv::norm(correct(undistorter, source), expected, cv::NORM_INF), 2) << depth << " " << channels;
    }
  }
  EXPECT_THROW(correct(undistorter, smooth_picture(CV_64F)), UsageError);
  EXPECT_THROW(correct(undistorter, cv::Mat()), UsageError);
}

TEST_P(Library, RegionsAndAMatThatIsItsOwnOutputWork) {
  Undistorter undistorter(same_view(), engine_settings());
  cv::Mat picture = smooth_picture(CV_8UC3);
  const cv::Mat expected = correct(undistorter, picture);
  cv::Mat sheet(250, 700, CV_8UC3, cv::Scalar::all(7));
  cv::Mat left = sheet({3, 5, 320, 240});
  cv::Mat right = sheet({351, 1, 320, 240});
  picture.copyTo(left);
  correct(undistorter, left, right);
  EXPECT_EQ(cv::norm(sheet({351, 1, 320, 240}), expected, cv::NORM_INF), 0);
  EXPECT_EQ(cv::norm(sheet.col(671), cv::NORM_INF), 7);
  correct(undistorter, picture, picture);
  EXPECT_EQ(cv::norm(picture, expected, cv::NORM_INF), 0);
}

TEST_P(Library, AStreamGivesItsFramesInOrderAndRefusesMoreThanItsDepth) {
  Undistorter undistorter(same_view(), engine_settings());
  FrameStream stream(undistorter, frame_format("bgr24", {320, 240}), {.depth = 3});
  const auto submit = [&](int seed) {
    const Frame frame = stream.acquire();
    smooth_picture(CV_8UC3, seed).copyTo(cv::Mat(240, 320, CV_8UC3, frame.buffer.get()));
    return stream.submit(frame);
  };
  EXPECT_EQ(stream.collect(), std::nullopt);
  for (int seed = 1; seed <= 4; ++seed) EXPECT_EQ(submit(seed), seed <= 3);
  const std::jthread camera([&] {
    for (int seed = 4; seed <= 20; std::this_thread::yield()) seed += submit(seed) ? 1 : 0;
  });
  for (int seed = 1; seed <= 20; ++seed) {
    const Frame result = stream.collect(std::chrono::seconds(60)).value();
    EXPECT_EQ(cv::norm(cv::Mat(240, 320, CV_8UC3, result.buffer.get()),
                       correct(undistorter, smooth_picture(CV_8UC3, seed)), cv::NORM_INF),
              0);
  }
}

TEST_P(Library, RegisteredMemoryStreamsAndIsConverted) {
  Undistorter undistorter(same_view(), engine_settings());
  cv::Mat own = smooth_picture(CV_8UC3);
  cv::Mat expected;
  cv::cvtColor(correct(undistorter, own), expected, cv::COLOR_BGR2RGB);
  for (int round = 0; round < 2; ++round) {  // Letting go must undo it.
    const Frame frame{undistorter.register_memory(own.data, own.total() * 3), image_view(own)};
    FrameStream stream(undistorter, frame.view.format, {.output = FrameFormat{&pixel_layout("rgb24")}});
    ASSERT_TRUE(stream.submit(frame));
    EXPECT_LE(cv::norm(cv::Mat(240, 320, CV_8UC3, stream.collect().value().buffer.get()), expected, cv::NORM_INF), 1);
  }
}

TEST_P(Library, ThreadsShareOneInstanceAndInstancesShareNothing) {
  Undistorter same(same_view(), engine_settings());
  Undistorter smaller({.intrinsics = same_view().intrinsics, .view = {.size = Size{160, 120}}}, engine_settings());
  std::vector<std::future<cv::Mat>> results(8);
  for (int i = 0; i < 8; ++i) {
    results[i] = std::async(std::launch::async,
                            [&, i] { return correct(i % 2 == 0 ? same : smaller, smooth_picture(CV_8UC3, i)); });
  }
  for (int i = 0; i < 8; ++i) {
    EXPECT_EQ(
        cv::norm(results[i].get(), correct(i % 2 == 0 ? same : smaller, smooth_picture(CV_8UC3, i)), cv::NORM_INF), 0);
  }
}

TEST(LibraryGeometry, PointsAndTheCameraMatrixAgreeWithOpenCv) {
  for (const ModelChoice model : {ModelChoice::from_file, ModelChoice::fisheye}) {
    Undistorter undistorter({.intrinsics = same_view().intrinsics, .model = model}, {.backend = BackendChoice::cpu});
    const cv::Matx33d view(undistorter.camera_matrix({320, 240}).value().data());
    const cv::Vec3d ray = view.inv() * cv::Vec3d(20, 200, 1);
    const std::vector<cv::Point3d> rays{ray};
    std::vector<cv::Point2d> expected;
    if (model == ModelChoice::fisheye) {
      cv::fisheye::projectPoints(rays, expected, cv::Vec3d(), cv::Vec3d(), library_camera, library_lens);
    } else {
      cv::projectPoints(rays, cv::Vec3d(), cv::Vec3d(), library_camera, library_lens, expected);
    }
    std::array points{Point{20, 200}};
    undistorter.to_source(points);
    EXPECT_LT(std::hypot(points[0].x - expected[0].x, points[0].y - expected[0].y), 1e-6);
    undistorter.to_output(points);
    EXPECT_LT(std::hypot(points[0].x - 20, points[0].y - 200), 1e-6);
  }
}

TEST(LibraryGeometry, WrongNumbersAndFramesAreRefused) {
  const EngineSettings cpu{.backend = BackendChoice::cpu};
  for (const Intrinsics& wrong : {Intrinsics{{}, {0, 0, 0, 0}}, Intrinsics{{9, 0, 4, 0, 9, 4, 0, 0, 1}, {NAN, 0, 0, 0}},
                                  Intrinsics{{9, 0, 4, 0, 9, 4, 0, 0, 1}, std::vector<double>(15)}}) {
    EXPECT_THROW(Undistorter({.intrinsics = wrong}, cpu), UsageError);
  }
  Undistorter undistorter(same_view(), cpu);
  std::vector<std::uint16_t> pixels(2 * 320 * 241);
  EXPECT_THROW(undistorter.process(image_view(pixels.data(), {320, 240}, "gray16", 641)), UsageError);
  EXPECT_THROW(undistorter.process(image_view(pixels.data(), {0, 0}, "gray")), UsageError);
  const FrameView gray = image_view(pixels.data(), {320, 240}, "gray");
  EXPECT_THROW(undistorter.process(gray, moved(gray, 320)), UsageError);
  EXPECT_THROW(undistorter.allocate(FrameFormat{}), UsageError);
  const FrameView on_device = image_view(pixels.data(), {320, 240}, "gray", 0, Memory::device);
  EXPECT_THROW(undistorter.process(on_device), UsageError);
  EXPECT_THROW(undistorter.enqueue(on_device, moved(on_device, 320 * 240), nullptr), UsageError);
}

TEST(LibraryGeometry, AViewsPlanesFollowEachOther) {
  std::array<std::uint8_t, 100> bytes{};
  const FrameView planar = image_view(bytes.data(), {5, 4}, "yuv420p", 8);
  EXPECT_EQ(planar.planes[2].data, &bytes[40]);
  EXPECT_EQ(planar.planes[2].pitch, 4);
  EXPECT_EQ(image_view(bytes.data(), {5, 4}, "nv12", 8).planes[1].pitch, 8);
  EXPECT_EQ(image_view(bytes.data(), {5, 4}, "nv12").planes[1].pitch, 6);
}

using LibraryFiles = FileFixture;

TEST_F(LibraryFiles, AReaderGivesTheFramesAndTimesOfAFileRun) {
  write_lens("lens.yaml", -0.2);
  ffmpeg(bars + tone + "-bf 2 in.mp4");
  correct("in.mp4", "out.y4m");
  const std::string expected = pixels("out.y4m");
  FrameReader reader(path() / "in.mp4", settings, {.start = 0.1, .every = 3});
  std::string frame(expected.size() / 10, '\0');
  FrameView view = image_view(frame.data(), reader.output_size(), "yuv420p");
  view.format.matrix = ColorMatrix::bt601;
  for (const int number : {3, 6, 9}) {
    EXPECT_NEAR(reader.next().value(), number / 25.0, 1e-4);
    reader.read(view);
    EXPECT_TRUE(frame == expected.substr(number * frame.size(), frame.size())) << number;
  }
  EXPECT_EQ(reader.next(), std::nullopt);
  EXPECT_THROW(reader.read(view), UsageError);
  EXPECT_THAT(reader.damage(), IsEmpty());
}

TEST_F(LibraryFiles, AReaderKeepsTheValuesOfLabels) {
  ffmpeg(bars + "-vf format=gray,geq=lum='23*gt(X,70)*gt(N,0)' -c:v ffv1 in.mkv");
  use_lens_with_fill();
  FrameReader reader(path() / "in.mkv", settings);
  std::string frame(160UL * 120, '\0');
  for (int count = 0; count < 2 && reader.next(); ++count) reader.read(image_view(frame.data(), clip_size, "gray"));
  EXPECT_THAT(std::set(frame.begin(), frame.end()), ElementsAre(0, 23));
}

TEST_F(LibraryFiles, TheLogGoesToAHandler) {
  std::vector<std::pair<LogLevel, std::string>> heard;
  set_log_handler(LogLevel::info, [&](LogLevel level, std::string_view text) { heard.emplace_back(level, text); });
  const Undistorter undistorter(same_view(), {.backend = BackendChoice::cpu});
  EXPECT_THAT(heard, ElementsAre(testing::Pair(LogLevel::info, HasSubstr("using the CPU"))));
}

}  // namespace
}  // namespace undistort::test
