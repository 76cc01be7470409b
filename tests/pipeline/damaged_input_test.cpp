#include "tests/pipeline/file_fixture.h"

namespace undistort::test {
namespace {

class Damaged : public FileFixture {
 protected:
  static inline const std::string long_bars = "-f lavfi -i testsrc2=s=160x120:r=25:d=3 ";

  void cut_in_half(const std::string& file) const {
    std::filesystem::resize_file(path() / file, std::filesystem::file_size(path() / file) / 2);
  }
};

TEST_F(Damaged, WhatHoldsNoVideoIsRefusedWithItsCause) {
  write("empty.mp4", "");
  write("empty.png", "");
  write("text.mp4", "These are notes, not a video.\n");
  write("notes.txt", std::string(3000, 'a'));
  ffmpeg(bars + "no-index.mp4");
  cut_in_half("no-index.mp4");
  ffmpeg(tone + "sound.mp4");
  for (const auto& [input, cause] : {std::pair{"empty.mp4", "is empty"},
                                     {"empty.png", "is empty"},
                                     {"text.mp4", "is not a video"},
                                     {"notes.txt", "is not a video"},
                                     {"no-index.mp4", "no index (moov"},
                                     {"sound.mp4", "no video stream"},
                                     {"absent.mp4", "No such file"},
                                     {"absent-%d.png", "no file"}}) {
    EXPECT_THAT(refusal<Error>(input, "out.mkv"), AllOf(HasSubstr(input), HasSubstr(cause)));
  }
}

struct CutFile {
  const char* name;
  const char* arguments;
};

class CutShort : public Damaged, public testing::WithParamInterface<CutFile> {};

TEST_P(CutShort, GivesWhatIsThereAndSaysSo) {
  const std::string input = std::string("in.") + GetParam().name;
  ffmpeg(long_bars + GetParam().arguments + " " + input);
  cut_in_half(input);
  const FileReport report = attempt(input, "out.y4m");
  ASSERT_THAT(report.damage, Not(IsEmpty()));
  EXPECT_THAT(report.damage.front(), HasSubstr(input + ": damaged"));
  EXPECT_NEAR(report.stats.frames, 35, 10);
  EXPECT_EQ(probe("out.y4m", "stream=nb_read_frames"), std::to_string(report.stats.frames));
}

INSTANTIATE_TEST_SUITE_P(, CutShort,
                         testing::Values(CutFile{"mkv", ""}, CutFile{"mp4", "-movflags faststart"},
                                         CutFile{"avi", "-c:v mjpeg -q:v 5"}, CutFile{"y4m", ""},
                                         CutFile{"flv", "-c:v libx264"}, CutFile{"h264", ""}),
                         case_name);

TEST_F(Damaged, EvenAFewMissingBytesAreNoticed) {
  ffmpeg(bars + "-live 1 in.mkv -c:v libx264 in.ts -c:v libx264 in.m2ts");
  for (const std::string input : {"in.mkv", "in.ts", "in.m2ts"}) {
    correct(input, "null");
    std::filesystem::resize_file(path() / input, std::filesystem::file_size(path() / input) - 100);
    EXPECT_THAT(attempt(input, "null").damage, testing::Contains(HasSubstr(input + ": damaged")));
  }
}

TEST_F(Damaged, HarmInTheMiddleIsPlacedAndPassed) {
  ffmpeg(long_bars + "-c:v libx264 -g 10 in.ts");
  std::string content = file_content(path() / "in.ts");
  write("in.ts", content.replace(content.size() / 2, 4000, 4000, 'U'));
  const FileReport report = attempt("in.ts", "out.ts");
  ASSERT_THAT(report.damage, Not(IsEmpty()));
  EXPECT_THAT(report.damage.front(), testing::ContainsRegex("in.ts: damaged .* 1\\.[0-9]+ s: "));
  EXPECT_GT(report.stats.frames, 60);
}

TEST_F(Damaged, AnHevcPictureThatEndsEarlyIsReported) {
  ffmpeg(bars + "-c:v libx265 -x265-params log-level=none:ctu=16:slices=2:keyint=1 whole.hevc");
  correct("whole.hevc", "null");
  std::string stream = file_content(path() / "whole.hevc");
  write("in.hevc", stream.erase(stream.rfind(std::string_view("\0\0\1", 3))));  // The last picture's second slice.
  EXPECT_THAT(attempt("in.hevc", "null").damage, ElementsAre(HasSubstr("decoded with errors")));
}

TEST_F(Damaged, ACaptureThatBeginsBetweenKeyFramesIsSound) {
  ffmpeg(long_bars + "-c:v libx264 -g 25 -sc_threshold 0 whole.ts");
  write("in.ts", file_content(path() / "whole.ts").substr(188 * 60));
  correct("in.ts", "out.mp4");
  EXPECT_THAT(log(), HasSubstr("begins between key frames"));
  EXPECT_EQ(probe("out.mp4", "stream=nb_read_frames"), "50");
}

TEST_F(Damaged, FilesThatWereWrittenToAPipeAreSound) {
  for (const std::string format : {"avi", "matroska", "flv"}) {
    write("in." + format, ffmpeg(fmt::format("{}-f {} -", bars, format)));
    correct("in." + format, "null");
  }
}

TEST_F(Damaged, ABadFileInASequenceCostsOnlyItself) {
  ffmpeg(bars + "-frames:v 3 in-%d.png");
  write("in-2.png", "no picture");
  const FileReport report = attempt("in-%d.png", "out-%d.png");
  EXPECT_THAT(report.damage, ElementsAre(HasSubstr("in-2.png: cannot decode")));
  EXPECT_EQ(report.stats.dropped, 1);
  EXPECT_THAT(names(), AllOf(testing::IsSupersetOf({"out-1.png", "out-3.png"}), Not(testing::Contains("out-2.png"))));
}

TEST_F(Damaged, HalfAJpegIsReported) {
  ffmpeg(bars + "-frames:v 1 -q:v 2 in.jpg");
  cut_in_half("in.jpg");
  EXPECT_THAT(attempt("in.jpg", "out.jpg").damage, ElementsAre(HasSubstr("in.jpg: damaged")));
}

TEST_F(Damaged, APlaylistIsNeverFollowed) {
  ffmpeg(bars + "other.ts");
  write("concat.mp4", "ffconcat version 1.0\nfile other.ts\n");
  const std::string hls =
      "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n" + (path() / "other.ts").string() + "\n#EXT-X-ENDLIST\n";
  write("hls.mp4", hls);
  write("hls.m3u8", hls);
  EXPECT_THAT(refusal<Error>("concat.mp4", "out.mp4"), HasSubstr("is a playlist"));
  EXPECT_THAT(refusal<Error>("hls.m3u8", "out.mp4"), HasSubstr("is a playlist"));
  EXPECT_THAT(refusal<Error>("hls.mp4", "out.mp4"), HasSubstr("hls.mp4"));  // Newer FFmpeg takes it for no playlist.
}

TEST_F(Damaged, AnOggFileNeedsItsLastPage) {
  ffmpeg(long_bars + "-f lavfi -i sine=d=3 -c:v libvpx -deadline realtime -g 10 -c:a libopus whole.ogv");
  correct("whole.ogv", "null");
  const std::string whole = file_content(path() / "whole.ogv");
  for (const std::size_t size : {whole.size() * 6 / 10, whole.find("OggS", whole.size() / 2), whole.size() - 1}) {
    write("in.ogv", whole.substr(0, size));
    const FileReport report = attempt("in.ogv", "null");
    EXPECT_THAT(report.damage, testing::Contains(HasSubstr("in.ogv: damaged: it is cut off after"))) << size;
    EXPECT_GT(report.stats.frames, 20);
  }
}

}  // namespace
}  // namespace undistort::test
