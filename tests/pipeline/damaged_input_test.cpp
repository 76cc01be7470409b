#include <fcntl.h>
#include <unistd.h>

#include "tests/pipeline/file_fixture.h"

namespace undistort::test {
namespace {

class Damaged : public FileFixture {
 protected:
  static inline const std::string long_bars = "-f lavfi -i testsrc2=s=160x120:r=25:d=3 ";

  void cut_in_half(const std::string& file) const {
    std::filesystem::resize_file(path() / file, std::filesystem::file_size(path() / file) / 2);
  }

  // Where a video packet lies in its file, since encoders' sizes differ between processors.
  std::size_t position_of(const std::string& file, int packet) const {
    return std::stoul(split(probe(file, "packet=pos", "v")).at(packet));
  }

  // The same as attempt(), with the content coming through a pipe.
  FileReport attempt_piped(const std::string& content) {
    std::array<int, 2> ends{};
    EXPECT_EQ(pipe(ends.data()), 0);
    fcntl(ends[1], F_SETPIPE_SZ, 1 << 20);
    EXPECT_EQ(::write(ends[1], content.data(), content.size()), std::ssize(content));
    close(ends[1]);
    const int standard_input = dup(STDIN_FILENO);
    dup2(ends[0], STDIN_FILENO);
    settings.routes = {{"-", "null"}};
    FileReport report = undistort_file(settings, control);
    dup2(standard_input, STDIN_FILENO);
    close(standard_input);
    close(ends[0]);
    return report;
  }

  std::vector<double> times_of(const std::string& file, const std::string& streams) const {
    std::vector<double> times;
    for (const std::string& time : split(probe(file, "packet=pts_time", streams))) times.push_back(std::stod(time));
    std::ranges::sort(times);
    return times;
  }

  static inline const std::string long_tone = "-f lavfi -i sine=d=3:r=48000 ";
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
  const std::size_t within_packet = position_of(input, 35) + std::stoul(split(probe(input, "packet=size")).at(35)) / 2;
  std::filesystem::resize_file(path() / input, within_packet);
  const FileReport report = attempt(input, "out.y4m");
  ASSERT_THAT(report.damage, Not(IsEmpty()));
  EXPECT_THAT(report.damage.front(), HasSubstr(input + ": damaged"));
  EXPECT_NEAR(report.stats.frames, 35, 1);
  EXPECT_EQ(probe("out.y4m", "stream=nb_read_frames"), std::to_string(report.stats.frames));
}

INSTANTIATE_TEST_SUITE_P(, CutShort,
                         testing::Values(CutFile{"mkv", ""}, CutFile{"mp4", "-movflags faststart"},
                                         CutFile{"avi", "-c:v mjpeg -q:v 5"}, CutFile{"y4m", ""},
                                         CutFile{"flv", "-c:v libx264"}, CutFile{"nut", ""}),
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
  write("in.ts", content.replace(position_of("in.ts", 37) + 100, 4000, 4000, 'U'));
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
  write("in.ts", file_content(path() / "whole.ts").substr(position_of("whole.ts", 10)));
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

struct EndingCase {
  const char* name;
  const char* file;
  std::string arguments;
};

class Endings : public Damaged, public testing::WithParamInterface<EndingCase> {};

// Between two packets, no decoder can notice.
TEST_P(Endings, ACutOrZerosAfterAWholePacketAreReportedFromFilesAndPipes) {
  const std::string file = GetParam().file;
  ffmpeg("-f lavfi -i testsrc2=s=64x48:r=25:d=2 " + GetParam().arguments + " " + file);
  const std::string whole = file_content(path() / file);
  correct(file, "null");
  EXPECT_THAT(attempt_piped(whole).damage, IsEmpty());

  // A fragment's header lies before its first packet.
  const bool has_fragments = whole.find("moof") != whole.npos;
  const std::size_t kept = has_fragments ? whole.rfind("moof") + 20 : position_of(file, 40);
  std::string zeroed = whole.substr(0, has_fragments ? whole.rfind("moof") - 4 : kept);
  zeroed.resize(whole.size());
  std::vector<std::string> versions = {zeroed};
  if (!file.ends_with(".ts")) versions.push_back(whole.substr(0, kept));  // That would leave no sign.
  for (const std::string& content : versions) {
    write(file, content);
    for (const FileReport& report : {attempt(file, "null"), attempt_piped(content)}) {
      EXPECT_THAT(report.damage, testing::Contains(HasSubstr("damaged"))) << content.size();
      EXPECT_GE(report.stats.frames, 30);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(
    , Endings,
    testing::Values(EndingCase{"Gif", "in.gif", ""},
                    EndingCase{"Ogg", "in.ogv", "-c:v libvpx -deadline realtime -page_duration 1"},
                    EndingCase{"FragmentedMp4", "in.mp4", "-g 12 -sc_threshold 0 -movflags frag_keyframe+empty_moov"},
                    EndingCase{"Avi", "in.avi", "-c:v mjpeg"}, EndingCase{"Ivf", "in.ivf", "-deadline realtime"},
                    EndingCase{"Flv", "in.flv", ""}, EndingCase{"TransportStream", "in.ts", "-c:v libx264"}),
    case_name);

TEST_F(Damaged, PaddingAfterAWholeFileIsNoDamage) {
  ffmpeg(bars + "in.mp4 in.avi in.mkv -movflags frag_keyframe fragments.mp4");
  for (const std::string file : {"in.mp4", "in.avi", "in.mkv", "fragments.mp4"}) {
    write(file, file_content(path() / file) + std::string(4096, '\0'));
    EXPECT_THAT(attempt(file, "null").damage, IsEmpty()) << file;
  }
}

TEST_F(Damaged, AJoinedFileThatCannotBeReadIsReported) {
  ffmpeg(bars + "in.mp4 in.gif in.apng in.flv in.wmv");
  for (const std::string file : {"in.mp4", "in.gif", "in.apng", "in.flv", "in.wmv"}) {
    write(file, file_content(path() / file) + file_content(path() / file));
    const FileReport report = attempt(file, "null");
    // Newer versions of FFmpeg read on in some of these.
    EXPECT_TRUE(!report.damage.empty() || report.stats.frames == 20) << file;
  }
}

TEST_F(Damaged, ManyJoinedMatroskaSegmentsAreAllRead) {
  ffmpeg(long_bars + "-preset ultrafast -g 15 -f segment -segment_time 0.6 %d.mkv");
  std::string joined;
  for (int i = 0; i < 5; ++i) joined += file_content(path() / fmt::format("{}.mkv", i));
  write("in.mkv", joined);
  EXPECT_EQ(attempt("in.mkv", "null").stats.frames, 75);
  EXPECT_EQ(attempt_piped(joined).stats.frames, 75);
}

TEST_F(Damaged, ATimeLapseWithBFramesIsSound) {
  ffmpeg("-f lavfi -i testsrc2=s=160x120:r=1/10:d=200 -c:v libx264 -preset veryfast in.ts");
  correct("in.ts", "null");
}

TEST_F(Damaged, AFlippedTimestampBitCostsOnlyItsPacket) {
  ffmpeg(long_bars + long_tone + "-c:v libx264 -preset veryfast -bf 2 -c:a aac whole.ts");
  correct("whole.ts", "whole.mkv");
  const std::string whole = file_content(path() / "whole.ts");
  settings.overwrite = true;
  // In a PES header, these bits of the PTS count 46.6 s and 0.36 s.
  for (const auto& [packet, byte, bit] : {std::tuple{0, 10, 1}, {30, 10, 1}, {30, 11, 2}}) {
    std::string content = whole;
    char& flipped = content[whole.find(std::string_view("\0\0\1\xe0", 4), position_of("whole.ts", packet)) + byte];
    flipped = static_cast<char>(flipped ^ bit);
    write("in.ts", content);
    EXPECT_THAT(attempt("in.ts", "out.mkv").damage, ElementsAre(HasSubstr("timestamp"))) << packet;
    EXPECT_EQ(times_of("out.mkv", "v"), times_of("whole.mkv", "v")) << packet << " " << byte;
    EXPECT_EQ(times_of("out.mkv", "a"), times_of("whole.mkv", "a")) << packet << " " << byte;
  }
}

TEST_F(Damaged, JoinedMatroskaFilesPlayInTurnWithTheirSoundInStep) {
  ffmpeg(long_bars + long_tone + "-preset veryfast -bf 2 -c:a aac part.mkv");
  write("in.mkv", file_content(path() / "part.mkv") + file_content(path() / "part.mkv"));
  EXPECT_THAT(attempt("in.mkv", "out.mkv").damage, testing::Contains(HasSubstr("damaged")));
  const std::vector<double> frames = times_of("out.mkv", "v");
  ASSERT_EQ(frames.size(), 150);
  const double shift = frames[75] - frames[0];
  EXPECT_NEAR(shift, 3, 0.081);
  for (const std::vector<double>& times : {frames, times_of("out.mkv", "a")}) {
    const std::size_t half = times.size() / 2;
    for (std::size_t i = 0; i < half; ++i) ASSERT_NEAR(times[half + i] - times[i], shift, 0.0011) << i;
  }
}

}  // namespace
}  // namespace undistort::test
