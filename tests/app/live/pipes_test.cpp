#include <fcntl.h>
#include <sys/stat.h>

#include "tests/app/live/live_fixture.h"
#include "tests/support/loopback.h"

namespace undistort::test {
namespace {

class LivePipes : public LiveFixture {
 protected:
  static constexpr std::size_t gray_bytes = 160 * 120;

  LivePipes() {
    for (const char* name : {"in", "out"}) mkfifo((path() / name).c_str(), 0600);
  }
  std::size_t size_of_file(const char* name) const {
    std::error_code missing;
    const std::size_t bytes = std::filesystem::file_size(path() / name, missing);
    return missing ? 0 : bytes;
  }
  Socket open_pipe(const char* name, int direction) const {
    return Socket(open((path() / name).c_str(), direction | O_CLOEXEC));
  }
};

// Any frame that a decoder, a filter or an encoder held back would make this wait for ever.
TEST_F(LivePipes, EachFrameComesOutBeforeTheNextGoesIn) {
  for (const std::string options :
       {"--output-format y4m", "--output-format mpegts", "--output-format matroska",
        "--output-format nut --codec libx265", "--output-format nut --codec libvpx-vp9", "--output-format mpjpeg"}) {
    const auto live = start("in --input-format gray -o out --pix-fmt yuv420p " + options);
    const Socket source = open_pipe("in", O_WRONLY);
    const Socket sink = open_pipe("out", O_RDONLY | O_NONBLOCK);
    std::string taken(1 << 20, '\0');
    for (char level = 1; level < 6; ++level) {
      ASSERT_TRUE(write_all(source.descriptor(), std::string(gray_bytes, static_cast<char>(20 * level))));
      ASSERT_TRUE(eventually([&] { return read(sink.descriptor(), taken.data(), taken.size()) > 0; }))
          << options << live->err();
      pause_for(0.03);
      read_all(sink.descriptor(), taken);
    }
    stop(*live);
  }
}

// Against this rate, the frames come too slowly to be stored ones.
TEST_F(LivePipes, AReaderThatComesBackGetsTheNewestFrameAndTheRecordingHasAll) {
  const auto live = start("in --input-format gray --rate 10000 -o out --output-format rawvideo -o all.y4m");
  const Socket source = open_pipe("in", O_WRONLY);
  const Socket sink = open_pipe("out", O_RDONLY | O_NONBLOCK);
  const auto unread = [&] { return static_cast<std::size_t>(unread_bytes(sink)); };
  for (std::size_t level = 1; level <= 30; ++level) {
    write_all(source.descriptor(), std::string(gray_bytes, static_cast<char>(level)));
    ASSERT_TRUE(eventually([&] { return unread() == gray_bytes && size_of_file("all.y4m") > level * gray_bytes; }));
    pause_for(0.002);
  }

  std::string frame(gray_bytes, '\0');
  for (const char expected : {1, 30}) {
    ASSERT_TRUE(eventually([&] { return unread() == gray_bytes; }));
    read_all(sink.descriptor(), frame);
    EXPECT_EQ(frame[gray_bytes / 2], expected);
  }
  stop(*live);
  EXPECT_EQ(stats()["outputs"][0]["frames"], 2);
  EXPECT_EQ(stats()["dropped_by"]["slow_output"], 28);
  EXPECT_EQ(stats()["dropped"], 28);
}

TEST_F(LivePipes, StoredDataWaitsForAReaderThatIsLateAndKeepsItsSound) {
  constexpr std::size_t frames = 750;  // More than all the queues hold.
  ffmpeg(
      "-f lavfi -i smptebars=s=160x120:r=25:d=30 -f lavfi -i sine=d=30:r=8000 -preset ultrafast -c:a pcm_alaw in.mkv");
  const Socket sink = open_pipe("out", O_RDONLY | O_NONBLOCK);
  const auto live =
      start_on_stored(file_content(path() / "in.mkv"), "-o out --output-format rawvideo --size 80x60 -o all.nut");
  ASSERT_TRUE(eventually([&] { return frame_count("all.nut") >= 200; }));
  EXPECT_LT(frame_count("all.nut"), frames);
  fcntl(sink.descriptor(), F_SETFL, 0);
  std::string all(frames * frame_bytes / 4, '\0');
  EXPECT_TRUE(read_all(sink.descriptor(), all));
  EXPECT_EQ(live->wait().exit_code, 0);
  EXPECT_EQ(stats()["dropped"], 0);
  EXPECT_EQ(frame_count("all.nut"), frames);
  EXPECT_TRUE(ffmpeg("-i all.nut -f s16le -") == ffmpeg("-i in.mkv -f s16le -"));
}

TEST_F(LivePipes, APipeThatFallsSilentBeforeTheDurationIsOverGivesExitCodeThree) {
  const Socket source = fill_pipe("in", std::string(gray_bytes, 'x'));
  const Outcome outcome = run("in --input-format gray -o out.y4m --duration 0.7");
  EXPECT_EQ(outcome.exit_code, 3);
  EXPECT_THAT(outcome.err, HasSubstr("gave no frame in the last"));
}

TEST_F(LivePipes, FramesOfAnotherShapeGiveExitCodeThree) {
  const std::string fitting = ffmpeg(pattern(0.2) + "-c:v mjpeg -f mjpeg -");
  const std::string other = ffmpeg(pattern(0.2) + "-s 160x90 -c:v mjpeg -f mjpeg -");
  const std::string changed = fitting + other;
  for (const auto& [bytes, cause] : {std::pair{changed, "ended with frames that the calibration does not fit"},
                                     {changed + fitting, "5 frames did not fit"}}) {
    const Outcome outcome = start_on_stored(bytes, "--input-format mjpeg -o null")->wait();
    EXPECT_EQ(outcome.exit_code, 3);
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
}

TEST_F(LivePipes, ANamedPipeServesOneReaderAfterAnother) {
  ffmpeg(pattern(60) + camera_codec + "in.mp4");
  const auto live = start("in.mp4 -o out -o all.mkv");
  ASSERT_TRUE(grows("all.mkv"));
  for (int reader = 1; reader <= 2; ++reader) {
    EXPECT_EQ(ffmpeg("-i out -frames:v 3 -f rawvideo -").size(), 3 * frame_bytes);
    ASSERT_TRUE(logs(*live, "Broken pipe; trying again", reader));
  }
  stop(*live);
  EXPECT_EQ(stats()["outputs"][1]["dropped"], 0);
}

TEST_F(LivePipes, TheRunEndsWithItsLastOutput) {
  ffmpeg(pattern(60) + camera_codec + "in.mp4");
  write("pipeline",
        undistort_program() + " live in.mp4 -c lens.yaml -o - | head -c 100000 | wc -c; exit ${PIPESTATUS[0]}");
  const Outcome outcome = spawn("bash pipeline")->wait();
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(outcome.err, HasSubstr("standard output: cannot write: Broken pipe"));
}

TEST_F(LivePipes, ContainersAndBareStreamsAreReadToTheirEnd) {
  for (const std::string format : {"-f yuv4mpegpipe", "-c:v rawvideo -pix_fmt nv12 -f nut", "-c:v mjpeg -f mjpeg",
                                   "-c:v libx264 -f h264", "-c:v libx265 -x265-params log-level=0 -f matroska"}) {
    EXPECT_EQ(start_on_stored(ffmpeg(pattern(0.6) + format + " -"), "-o out.mkv --overwrite")->wait().exit_code, 0);
    const std::vector<double> recorded = times("out.mkv");
    ASSERT_EQ(recorded.size(), 15U) << format;
    EXPECT_EQ(std::ranges::adjacent_find(recorded, std::greater_equal()), recorded.end()) << format;
    EXPECT_GE(recorded.back(), 0.55) << format;  // Not the times of their arrival.
  }
}

TEST_F(LivePipes, FramesThatALossyLinkSwallowsAreCounted) {
  ffmpeg(pattern(2) + camera_codec + "whole.ts");
  const std::vector<std::string> places = split(probe("whole.ts", "packet=pos"));
  const std::size_t from = std::stoul(places.at(15)) + 188;
  write("holed.ts", file_content(path() / "whole.ts").erase(from, std::stoul(places.at(30)) - from));
  EXPECT_EQ(run("holed.ts -o out.mkv").exit_code, 3);
  EXPECT_EQ(stats()["dropped_by"]["source"], 14);
  EXPECT_EQ(frame_count("out.mkv") + stats()["dropped"].get<int>(), 50);
}

TEST_F(LivePipes, SoundThatLostDatagramsHaveTornIsLeftOutAndTheRestIsKept) {
  constexpr std::size_t packet_bytes = 188;
  for (const std::string codec : {"aac", "mp2", "ac3"}) {
    ffmpeg(fmt::format("{}-f lavfi -i sine=r=48000:d=6 -b:a 96k {}-c:a {} in.ts", pattern(6), camera_codec, codec));
    const std::string whole = file_content(path() / "in.ts");
    std::string lossy;
    // After the first 100 packets of sound, every eleventh datagram of seven is lost.
    for (std::size_t at = 0, sounds = 0; at < whole.size(); at += packet_bytes) {
      const bool is_sound = (whole[at + 1] & 0x1f) == 1 && whole[at + 2] == 1;
      if (!is_sound || ++sounds < 100 || sounds / 7 % 11 != 0) lossy += whole.substr(at, packet_bytes);
    }
    const auto record = [&](const std::string& bytes) {
      return start_on_stored(bytes, "-o out.mkv --overwrite")->wait();
    };
    EXPECT_EQ(record(whole).exit_code, 0) << codec;
    const std::size_t all = times("out.mkv", "a").size();
    // The first packet lies before the first frame.
    EXPECT_EQ(all + 1, times("in.ts", "a").size()) << codec;

    const Outcome outcome = record(lossy);
    EXPECT_EQ(outcome.exit_code, 3) << codec;
    EXPECT_THAT(outcome.err, HasSubstr("damaged sound is left out")) << codec;
    EXPECT_EQ(spawn("ffmpeg -nostdin -v error -i out.mkv -vn -f null -")->wait().err, "") << codec;
    EXPECT_GT(times("out.mkv", "a").size(), all * 3 / 4) << codec;
  }
}

TEST_F(LivePipes, ASignalEndsEveryKindOfWait) {
  const Socket silent = Socket::listen();
  ffmpeg(pattern(60) + camera_codec + "in.mp4");
  const std::string server = fmt::format("://127.0.0.1:{}", silent.port());
  const std::string own = fmt::format("://127.0.0.1:{}", free_port());
  int signal = SIGINT;
  for (const std::string& waiting : {std::string("in"), "rtsp" + server + "/a", "http" + server, "tcp" + server,
                                     "udp" + own, "srt" + own + "?mode=listener", "tcp" + own + "?listen=1",
                                     std::string("in.mp4 -o out"), "in.mp4 -o srt" + own + "?mode=listener"}) {
    if (waiting.find("srt:") != waiting.npos && !has_srt()) continue;
    const auto live = start(waiting + " -o null --timeout 1000");
    const bool has_source = waiting.starts_with("in.mp4");
    ASSERT_TRUE(logs(*live, has_source ? "reading" : "using the"));
    pause_for(0.15);  // The result is the same if it has not begun to wait.
    stop(*live, has_source ? 0 : 3, signal);
    signal = signal == SIGINT ? SIGTERM : SIGINT;
  }
  const auto publisher = start("in.mp4 -o out.mkv --timeout 1000 -o rtsp" + server + "/a");
  ASSERT_TRUE(grows("out.mkv", 1));
  EXPECT_THAT(stop(*publisher, 3, SIGHUP).err, HasSubstr("has never connected"));
}

}  // namespace
}  // namespace undistort::test
