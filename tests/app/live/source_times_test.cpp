// A live run mends its source's times, and notices its damage, as `file` does.

#include "tests/app/live/live_fixture.h"

namespace undistort::test {
namespace {

class LiveTimes : public LiveFixture {
 protected:
  // Flips the bit that counts 46.6 s in the PTS of a stream's PES packets, from the first of these to before the last.
  std::string with_flipped_times(const std::string& file, char stream_id, int first, int last) const {
    std::string bytes = file_content(path() / file);
    int count = 0;
    for (std::size_t at = 0; at < bytes.size(); at += 188) {
      const std::size_t header = bytes.substr(at, 188).find(std::string{0, 0, 1, stream_id});
      if ((bytes[at + 1] & 0x40) == 0 || header == bytes.npos) continue;
      if (count >= first && count < last) bytes[at + header + 10] ^= 1;
      ++count;
    }
    return bytes;
  }
};

TEST_F(LiveTimes, AReplayNeitherWaitsForAnOutlierNorMovesOtherFrames) {
  ffmpeg(pattern(1) + camera_codec + "whole.ts");
  write("in.ts", with_flipped_times("whole.ts", '\xe0', 12, 13));
  const Outcome outcome = run("in.ts -o out.mkv");
  EXPECT_EQ(outcome.exit_code, 3);
  EXPECT_THAT(outcome.err, HasSubstr("a timestamp of its video jumps 46.60 s ahead"));
  const std::vector<double> frames = times("out.mkv");
  ASSERT_EQ(frames.size(), 25);
  for (int i = 0; i < 25; ++i) EXPECT_NEAR(frames[i], 0.04 * i, 0.001);
}

TEST_F(LiveTimes, SoundOnAClockOfItsOwnIsRecordedAndNamed) {
  ffmpeg(flashes(4) + camera_codec + "-c:a aac -pes_payload_size 0 whole.ts");
  const Outcome outcome = start_on_stored(with_flipped_times("whole.ts", '\xc0', 0, 1000), "-o out.mkv")->wait();
  EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("the clock of its sound"));
  const std::vector<double> sound = times("out.mkv", "a");
  ASSERT_GE(sound.size(), 180);
  EXPECT_NEAR(sound.back(), 4, 0.3);
}

TEST_F(LiveTimes, JoinedFilesInAPipeKeepTheirSoundInStep) {
  ffmpeg(flashes(2) + "-preset veryfast -bf 2 -c:a pcm_s16le -ar 8000 part.mkv");
  const std::string part = file_content(path() / "part.mkv");
  EXPECT_EQ(start_on_stored(part + part, "-o out.mkv")->wait().exit_code, 3);
  EXPECT_EQ(frame_count("out.mkv"), 100);
  expect_sound_in_step("out.mkv");
}

TEST_F(LiveTimes, ACutBetweenTwoFramesIsReported) {
  ffmpeg(pattern(0.4) + "in.gif");
  std::filesystem::resize_file(path() / "in.gif", std::stoul(split(probe("in.gif", "packet=pos")).at(5)));
  const Outcome outcome = run("in.gif -o null");
  EXPECT_EQ(outcome.exit_code, 3);
  EXPECT_THAT(outcome.err, HasSubstr("before its trailer"));
}

TEST_F(LiveTimes, StreamsThatAreNotTakenAreNamed) {
  write("text.srt", "1\n00:00:00,000 --> 00:00:00,100\nOne\n");
  ffmpeg(pattern(0.2) + "-i text.srt -map 0 -map 0 -map 1 in.mkv");
  EXPECT_THAT(run("in.mkv -o null").err, HasSubstr("left out: other-video, subtitles"));
}

}  // namespace
}  // namespace undistort::test
