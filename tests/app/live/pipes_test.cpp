#include <fcntl.h>
#include <sys/ioctl.h>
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
      ASSERT_TRUE(eventually([&] { return read(sink.descriptor(), taken.data(), taken.size()) > 0; }, 10))
          << options << live->err();
      pause_for(0.03);
      read_all(sink.descriptor(), taken);
    }
    stop(*live);
  }
}

TEST_F(LivePipes, AReaderThatComesBackGetsTheNewestFrameAndTheRecordingHasAll) {
  const auto live = start("in --input-format gray -o out --output-format rawvideo -o all.y4m");
  const Socket source = open_pipe("in", O_WRONLY);
  const Socket sink = open_pipe("out", O_RDONLY | O_NONBLOCK);
  const auto send_frame = [&](int level) {
    write_all(source.descriptor(), std::string(gray_bytes, static_cast<char>(level)));
  };
  const auto unread = [&] {
    int bytes = 0;
    ioctl(sink.descriptor(), FIONREAD, &bytes);
    return static_cast<std::size_t>(bytes);
  };
  send_frame(1);
  ASSERT_TRUE(eventually([&] { return unread() == gray_bytes; }));
  for (int level = 2; level <= 30; ++level, pause_for(0.01)) send_frame(level);
  ASSERT_TRUE(eventually([&] { return frame_count("all.y4m") == 30; }));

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
    const auto sender = send(pattern(0.6) + format + " in");
    succeed("in -o out.mkv --overwrite");
    const std::vector<double> recorded = times("out.mkv");
    EXPECT_EQ(recorded.size(), 15U) << format;
    EXPECT_EQ(std::ranges::adjacent_find(recorded, std::greater_equal()), recorded.end()) << format;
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
  constexpr std::size_t datagram = 1316;
  for (const std::string codec : {"aac", "mp2", "ac3"}) {
    ffmpeg(fmt::format("{}-f lavfi -i sine=r=48000:d=6 -b:a 96k {}-c:a {} in.ts", pattern(6), camera_codec, codec));
    const std::string whole = file_content(path() / "in.ts");
    std::string lossy;
    for (std::size_t i = 0; i * datagram < whole.size(); ++i) {
      if (i * datagram < whole.size() / 4 || i % 11 != 0) lossy += whole.substr(i * datagram, datagram);
    }
    const auto record = [&](const std::string& bytes) {
      const auto live = start("in -o out.mkv --overwrite");
      write_all(open_pipe("in", O_WRONLY).descriptor(), bytes);
      return live->wait();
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
    ASSERT_TRUE(logs(*live, "using the"));
    pause_for(0.15);
    stop(*live, 0, signal);
    signal = signal == SIGINT ? SIGTERM : SIGINT;
  }
  const auto publisher = start("in.mp4 -o out.mkv --timeout 1000 -o rtsp" + server + "/a");
  ASSERT_TRUE(grows("out.mkv", 1));
  EXPECT_THAT(stop(*publisher, 3, SIGHUP).err, HasSubstr("has never connected"));
}

}  // namespace
}  // namespace undistort::test
