#include "tests/pipeline/file_fixture.h"

namespace undistort::test {
namespace {

class Selections : public FileFixture {
 protected:
  // Each frame's brightness is its number.
  static inline const std::string numbered =
      "-f lavfi -i color=s=160x120:r=25:d=6,format=yuv420p,geq=lum=N:cb=128:cr=128 ";

  std::vector<int> frame_numbers(const std::string& file) const {
    const std::string frames = pixels(file);
    std::vector<int> numbers;
    for (std::size_t at = 0; at < frames.size(); at += 160 * 120 * 3 / 2)
      numbers.push_back(static_cast<std::uint8_t>(frames[at]));
    return numbers;
  }
};

TEST_F(Selections, StartAndDurationAreExactToTheFrame) {
  ffmpeg(numbered + "-f lavfi -i sine=d=6 -c:v libx264 -qp 1 -g 20 -bf 3 -x264-params open-gop=1 in.mp4");
  ffmpeg("-i in.mp4 -c copy in.mkv -c copy in.ts -an -c copy in.h264");
  settings.selection = {.start = 4.72, .duration = 0.2};
  for (const std::string input : {"in.mp4", "in.mkv", "in.ts", "in.h264"}) {
    correct(input, input + ".y4m");
    EXPECT_THAT(frame_numbers(input + ".y4m"), ElementsAre(118, 119, 120, 121, 122)) << input;
  }
}

TEST_F(Selections, SoundChaptersAndTimecodeMoveWithThePictures) {
  write("chapters.txt",
        ";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/1\nSTART=0\nEND=2\ntitle=A\n[CHAPTER]\nTIMEBASE=1/"
        "1\nSTART=2\nEND=4\ntitle=B\n"
        "[CHAPTER]\nTIMEBASE=1/1\nSTART=4\nEND=6\ntitle=C\n");
  ffmpeg(numbered +
         "-f lavfi -i aevalsrc=t/10:s=8000:d=6 -i chapters.txt -map_chapters 2 -c:a pcm_s16le -timecode 01:00:00:00 "
         "in.mov");
  settings.selection = {.start = 3, .duration = 2};
  correct("in.mov", "out.mov");
  EXPECT_EQ(probe("out.mov", "stream=start_time,duration:stream_tags=timecode:chapter=start_time:chapter_tags", "v"),
            "0.000000 2.000000 01:00:03:00 0.000000 B 1.000000 C");
  // The sound is a ramp that tells the time.
  const std::string sound = ffmpeg("-i out.mov -f f32le -");
  EXPECT_NEAR(*reinterpret_cast<const float*>(sound.data()) * 10, 3, 0.002);
  EXPECT_NEAR(sound.size() / (4 * 8000.0), 2, 0.15);
}

TEST_F(Selections, EveryNthFrameKeepsItsTime) {
  ffmpeg(numbered + "-t 0.4 -qp 0 in.mp4");
  settings.selection.every = 4;
  correct("in.mp4", "out.mp4");
  EXPECT_THAT(frame_numbers("out.mp4"), ElementsAre(0, 4, 8));
  EXPECT_EQ(probe("out.mp4", "frame=pts_time"), "0.000000 0.160000 0.320000");
}

TEST_F(Selections, AWindowPastTheEndIsRefused) {
  ffmpeg(bars + "in.mp4");
  settings.selection.start = 9;
  EXPECT_THAT(refusal<UsageError>("in.mp4", "out.mp4"), HasSubstr("--start"));
}

TEST_F(Selections, JoinedRecordingsPlayOneAfterTheOther) {
  ffmpeg(numbered + "-t 1 -c:v libx264 -qp 1 part.ts");
  write("in.ts", file_content(path() / "part.ts") + file_content(path() / "part.ts"));
  attempt("in.ts", "out.mkv");
  const std::vector<std::string> times = split(probe("out.mkv", "frame=pts"));
  ASSERT_EQ(times.size(), 50);
  for (std::size_t i = 1; i < times.size(); ++i)
    EXPECT_NEAR(std::stoi(times[i]) - std::stoi(times[i - 1]), 40, i == 25 ? 80 : 0) << i;
}

TEST_F(Selections, ASequenceKeepsItsNumbersAcrossAGap) {
  ffmpeg(bars + "-frames:v 4 -start_number 17 in-%04d.png");
  std::filesystem::remove(path() / "in-0019.png");
  correct("in-%04d.png", "frames/%d.png");
  EXPECT_THAT(log(), HasSubstr("between 18 and 20"));
  EXPECT_THAT(split(tool("env LC_ALL=C ls frames"), '\n'),
              ElementsAre("%d.png.camera.yaml", "17.png", "18.png", "20.png"));
  EXPECT_TRUE(pixels("frames/20.png") == pixels("in-0020.png"));
  EXPECT_THAT(refusal<UsageError>("in-%04d.png", "frames/%d.png"), HasSubstr("17.png: exists"));
  settings.overwrite = true;
  EXPECT_THAT(refusal<UsageError>("in-%04d.png", "in-00%02d.png"), HasSubstr("is an input"));
}

TEST_F(Selections, AVideoBecomesASequenceAndBack) {
  ffmpeg(bars + "-c:v png in.mov");
  correct("in.mov", "frame-%03d.png");
  settings.rate = "30000/1001";
  correct("frame-%03d.png", "out.mkv");
  settings.rate.clear();
  EXPECT_TRUE(std::filesystem::exists(path() / "frame-001.png"));
  EXPECT_TRUE(pixels("out.mkv", "rgb24") == pixels("in.mov"));
  EXPECT_EQ(probe("out.mkv", "stream=r_frame_rate"), "30000/1001");
  EXPECT_THAT(refusal<UsageError>("in.mov", "one.png"), HasSubstr("frame-%04d.png"));
}

TEST_F(Selections, AClockThatWrapsLosesNothing) {
  ffmpeg(numbered + "-f lavfi -i sine=d=2:r=48000 -t 2 -c:v libx264 -qp 1 -c:a ac3 -output_ts_offset 95441.5 in.ts");
  correct("in.ts", "out.mp4");
  EXPECT_EQ(probe("out.mp4", "stream=nb_read_frames"), "50 63");
  const std::vector<std::string> before = split(probe("in.ts", "stream=start_time"));
  const std::vector<std::string> after = split(probe("out.mp4", "stream=start_time"));
  EXPECT_NEAR(std::stod(after.at(0)) - std::stod(after.at(1)), std::stod(before.at(0)) - std::stod(before.at(1)),
              0.001);

  settings.selection = {.start = 0.2, .duration = 0.12};
  correct("in.ts", "part.mp4");
  EXPECT_THAT(frame_numbers("part.mp4"), testing::SizeIs(3));
}

TEST_F(Selections, AGradualRefreshIsNoPlaceToStart) {
  ffmpeg("-f lavfi -i testsrc2=s=160x120:r=25:d=6 -c:v libx264 -x264-params intra-refresh=1:keyint=30 in.mp4");
  ffmpeg("-i in.mp4 -c copy in.mkv -c copy in.ts -c copy in.nut");
  constexpr std::size_t frame_bytes = 160 * 120 * 3 / 2;
  const std::string all = pixels("in.mp4");
  settings.overwrite = true;
  for (const std::string input : {"in.mp4", "in.mkv", "in.ts", "in.nut"}) {
    for (const int first : {33, 92, 122}) {
      settings.selection = {.start = first / 25.0, .duration = 1};
      correct(input, "out.y4m");
      EXPECT_TRUE(pixels("out.y4m") == all.substr(first * frame_bytes, 25 * frame_bytes)) << input << " from " << first;
    }
  }
}

TEST_F(Selections, ReorderedFramesInAviKeepTheirSlots) {
  settings.overwrite = true;
  for (const std::string codec :
       {"libx264 -qp 1 -x264-params open-gop=1:b-adapt=0", "mpeg4 -q:v 1", "mpeg2video -q:v 1"}) {
    ffmpeg(fmt::format("{}-f lavfi -i sine=d=6 -c:a pcm_s16le -g 20 -bf 3 -c:v {} in.avi", numbered, codec));
    settings.selection = {.duration = 0.16};
    correct("in.avi", "out.avi");
    EXPECT_EQ(probe("out.avi", "packet=dts", "v"), "0 1 2 3") << codec;
    settings.selection = {};
    correct("in.avi", "out.mov");
    EXPECT_EQ(probe("out.mov", "stream=start_time,duration", "v"), "0.000000 6.000000") << codec;
    settings.selection = {.start = 4.72, .duration = 0.2};
    correct("in.avi", "out.y4m");
    EXPECT_TRUE(pixels("out.y4m") == pixels("in.avi").substr(118 * 28800, 5 * 28800)) << codec;
  }
}

TEST_F(Selections, ARateTimesBareStreamsAndIsRefusedForOthers) {
  ffmpeg(bars + "in.mjpeg in.h264 in.m2v -f image2pipe -c:v png in.pngs in.mp4");
  settings.rate = "10";
  settings.overwrite = true;
  for (const std::string input : {"in.mjpeg", "in.h264", "in.m2v", "in.pngs"}) {
    settings.selection = {};
    correct(input, "out.mov");
    EXPECT_EQ(probe("out.mov", "stream=avg_frame_rate,duration,nb_read_frames"), "10/1 1.000000 10") << input;
    settings.selection = {.start = 0.7};
    correct(input, "out.mov");
    EXPECT_EQ(probe("out.mov", "stream=nb_read_frames"), "3") << input;
  }
  EXPECT_THAT(refusal<UsageError>("in.mp4", "out.mp4"), HasSubstr("--rate is for sequences and bare streams"));
}

}  // namespace
}  // namespace undistort::test
