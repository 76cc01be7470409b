// Files with several video tracks, and what else a video may hold beside its streams.

#include "tests/pipeline/file_fixture.h"

namespace undistort::test {
namespace {

using namespace std::string_literals;

class VideoTracks : public FileFixture {
 protected:
  VideoTracks() {
    write_lens("lens.yaml", -0.2);
    settings.overwrite = true;
  }

  std::string track_pixels(const std::string& file, int track) const {
    return ffmpeg(fmt::format("-i {} -map 0:v:{} -fps_mode passthrough -f rawvideo -", file, track));
  }
  // What a file of that track alone gives.
  std::string corrected_alone(const std::string& file, int track) {
    ffmpeg(fmt::format("-i {} -map 0:v:{} -c copy alone.mkv", file, track));
    correct("alone.mkv", "alone-out.mkv");
    return track_pixels("alone-out.mkv", 0);
  }
};

TEST_F(VideoTracks, EachThatTheCalibrationFitsIsCorrected) {
  ffmpeg(bars + tone + "-f lavfi -i testsrc=s=80x60:r=10:d=0.6 -map 0 -map 1 -map 2 -c:v ffv1 in.mkv");
  for (const Selection& selection : {Selection{}, Selection{.start = 0.2, .every = 2}}) {
    settings.selection = selection;
    EXPECT_THAT(attempt("in.mkv", "out.mkv").omissions, IsEmpty());
    EXPECT_EQ(probe("out.mkv", "stream=codec_type"), "video audio video");
    for (const int track : {0, 1}) EXPECT_TRUE(track_pixels("out.mkv", track) == corrected_alone("in.mkv", track));
    const std::vector<std::string> times = split(probe("out.mkv", "frame=pts", "v:1"));
    EXPECT_EQ(std::stoi(times.back()) - std::stoi(times.front()), selection.every == 1 ? 500 : 200);
  }
}

TEST_F(VideoTracks, AnotherIsCopiedWithItsTimesAndNamed) {
  ffmpeg(bars + "-f lavfi -i testsrc2=s=64x64:d=0.4 -map 0 -map 1 -bf 3 -b_strategy 0 in.mkv");
  for (const std::string output : {"out.mkv", "out.mp4"}) {
    EXPECT_THAT(attempt("in.mkv", output).omissions,
                ElementsAre(HasSubstr("video track 1 (64x64) is copied uncorrected")));
    EXPECT_EQ(probe(output, "packet=pts_time", "v:1"), probe("in.mkv", "packet=pts_time", "v:1"));
    EXPECT_TRUE(track_pixels(output, 1) == track_pixels("in.mkv", 1));
  }
  settings.encode.drop = {Extra::other_video};
  EXPECT_THAT(attempt("in.mkv", "out.mkv").omissions, IsEmpty());
  EXPECT_EQ(probe("out.mkv", "stream=width"), "160");
}

TEST_F(VideoTracks, AChosenOneIsCorrectedAlone) {
  ffmpeg(bars + "-map 0 -map 0 -c:v ffv1 in.mkv");
  const std::string corrected = corrected_alone("in.mkv", 1);
  settings.track = 1;
  EXPECT_THAT(attempt("in.mkv", "out.mkv").omissions, ElementsAre(HasSubstr("video track 0")));
  EXPECT_TRUE(track_pixels("out.mkv", 0) == track_pixels("in.mkv", 0));
  EXPECT_TRUE(track_pixels("out.mkv", 1) == corrected);
  settings.track = 2;
  EXPECT_THAT(refusal<UsageError>("in.mkv", "out.mkv"), HasSubstr("--track takes 0 (160x120), 1 (160x120)"));
}

TEST_F(VideoTracks, AMotionPhotosLargeStillsAreNotItsMainOne) {
  for (const std::string input : {"in.mp4", "in.mkv"}) {
    ffmpeg(
        "-f lavfi -i testsrc2=s=160x120:r=30:d=1 -f lavfi -i testsrc2=s=320x240:r=2:d=1 -map 0 -map 1 "
        "-disposition:v:0 0 -disposition:v:1 default " +
        input);
    const FileReport report = attempt(input, "out.y4m");
    EXPECT_EQ(probe("out.y4m", "stream=width,nb_read_frames"), "160 30") << input;
    EXPECT_THAT(report.omissions, ElementsAre(HasSubstr("left out: other-video")));
  }
}

using LeftBehind = FileFixture;

TEST_F(LeftBehind, AMakersBoxesAndTrailerAreNamed) {
  ffmpeg(bars + "in.mp4");
  EXPECT_THAT(attempt("in.mp4", "plain.mp4").omissions, IsEmpty());
  patch("in.mp4", "meta", "GPMF");
  write("in.mp4", file_content(path() / "in.mp4") +
                      "\0\0\0\x0c"
                      "sefd1234\x81\x82\x83\x84gyroscope"s);
  const FileReport report = attempt("in.mp4", "out.mp4");
  EXPECT_THAT(report.damage, IsEmpty());
  EXPECT_THAT(report.omissions, ElementsAre(AllOf(HasSubstr("GoPro's header (GPMF sefd)"), HasSubstr("trailer"))));
  settings.encode.drop = {Extra::tags};
  EXPECT_THAT(attempt("in.mp4", "bare.mp4").omissions, IsEmpty());
}

TEST_F(LeftBehind, AvchdsDateAndTimecodeBecomeTags) {
  ffmpeg(bars + "-bf 0 in.h264");
  // An SEI message: 10:20:30:12, and 22:24:01 on 24 April 2019 at UTC+2.
  const std::string message =
      "\0\0\1\x06\x05\x29\x17\xee\x8c\x60\xf8\x4d\x11\xd9\x8c\xd6\x08\0\x20\x0c\x9a\x66MDPM\x04\x13\x52\x30\x20\x10"
      "\x18\x04\x20\x19\x04\x19\x24\x22\x24\x01\x70\xff\xff\xff\xff\x80"s;
  std::string stream = file_content(path() / "in.h264");
  write("in.h264", stream.insert(stream.find("\0\0\1\x65"s), message));
  ffmpeg("-i in.h264 -c copy in.mp4");
  ffmpeg("-i in.mp4 -c copy in.mts");
  EXPECT_THAT(attempt("in.mts", "out.mov").omissions, ElementsAre(HasSubstr("camera's settings")));
  EXPECT_EQ(probe("out.mov", "stream_tags=timecode:format_tags=creation_time", "v"),
            "10:20:30:12 2019-04-24T20:24:01.000000Z");
  EXPECT_THAT(attempt("in.mts", "out.mts").omissions, testing::Contains(HasSubstr("creation_time, timecode")));
}

TEST_F(LeftBehind, ASecondEyeIsNamed) {
  ffmpeg(bars + "-frames:v 2 -c:v libx265 -x265-params log-level=none in.mp4");
  EXPECT_THAT(attempt("in.mp4", "plain.mp4").omissions, IsEmpty());
  patch("in.mp4", "\x40\x01\x0c\x01\xff\xff", "\x11", 3);  // Its video parameter set declares two layers.
  EXPECT_THAT(attempt("in.mp4", "out-%d.png").omissions, ElementsAre(HasSubstr("other eye")));
}

}  // namespace
}  // namespace undistort::test
