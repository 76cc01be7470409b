// Software sessions stand in for the GPU's, which tests/pipeline/nvdec_test.cpp runs.

#include "pipeline/capture/split_decoder.h"

extern "C" {
#include <libavutil/intreadwrite.h>
}

#include <atomic>

#include "pipeline/capture/demuxer.h"
#include "pipeline/capture/ffmpeg_decoder.h"
#include "pipeline/ffmpeg/compat.h"
#include "tests/pipeline/file_fixture.h"

namespace undistort::test {
namespace {

struct SessionWatch {
  std::atomic<int> sessions = 0;
  std::atomic<int> restarts = 0;
  std::atomic<int> frames = 0;
  int failing_restart = -1;
  bool poses_as_gpu = false;
};

class WatchedSession : public FfmpegDecoder {
 public:
  WatchedSession(const DecoderSetup& setup, SessionWatch& watch) : FfmpegDecoder(setup), seen_(watch) {
    ++seen_.sessions;
  }
  void begin_midway() override {
    if (++seen_.restarts == seen_.failing_restart) throw Error("injected fault");
    FfmpegDecoder::begin_midway();
  }
  FramePtr receive() override {
    FramePtr frame = FfmpegDecoder::receive();
    if (!frame) return nullptr;
    ++seen_.frames;
    set_on_device(*frame, seen_.poses_as_gpu);
    return frame;
  }

 private:
  SessionWatch& seen_;
};

class SplitDecoding : public FileFixture {
 protected:
  SplitDecoding() { capture_ffmpeg_log(); }

  // A line for each frame and each complaint. Without a plan, one decoder does it all.
  std::vector<std::string> decode(const std::string& name, const std::optional<SplitPlan>& plan) {
    Demuxer demuxer(path() / name, settings, {}, [](const AVFormatContext&) {});
    const AVStream& video = demuxer.video();
    const ParametersPtr parameters = new_parameters();
    avcodec_parameters_copy(parameters.get(), video.codecpar);
    const DecoderSetup setup{avcodec_find_decoder(parameters->codec_id), *parameters, video.time_base, 1, ring_, name};
    const auto open_session = [&] { return std::make_unique<WatchedSession>(setup, watch); };
    std::unique_ptr<Decoder> decoder = std::make_unique<FfmpegDecoder>(setup);
    if (plan) decoder = std::make_unique<SplitDecoder>(*parameters, *plan, open_session);

    std::vector<std::string> lines;
    for (bool has_ended = false; !has_ended;) {
      const PacketPtr packet = demuxer.read();
      has_ended = packet == nullptr;
      if (packet) before_packet(*packet);
      decoder->send(packet.get());
      while (const FramePtr frame = receive(*decoder)) {
        if (!decoder->take_complaint().empty()) lines.emplace_back("damage");
        lines.push_back(summary(*frame));
        after_frame(std::ssize(lines));
      }
    }
    return lines;
  }

  // By this plan's clock, each call for a frame takes a second, and other time passes only where a test adds it.
  SplitPlan on_demand(int sessions, std::size_t frames_ahead) {
    return {
        .sessions = sessions, .frames_ahead = frames_ahead, .on_demand = true, .device_only = true, .clock = [this] {
          return std::exchange(now, now + std::exchange(coming_wait_, 0));
        }};
  }

  static inline const std::string long_bars = "-f lavfi -i testsrc2=s=160x120:r=25:d=4 ";
  static inline const SplitPlan eager{.sessions = 3, .frames_ahead = 30};
  SessionWatch watch;
  std::function<void(std::ptrdiff_t)> after_frame = [](std::ptrdiff_t) {};
  std::function<void(AVPacket&)> before_packet = [](AVPacket&) {};
  double now = 0;

 private:
  FramePtr receive(Decoder& decoder) {
    coming_wait_ = 1;
    return decoder.receive();
  }

  static std::string summary(const AVFrame& frame) {
    std::string luma;
    for (int y = 0; y < frame.height; ++y) luma += bytes_of(frame.data[0] + y * frame.linesize[0], frame.width);
    return fmt::format("{} {} {:x}", frame.best_effort_timestamp, frame_duration(frame),
                       std::hash<std::string>()(luma));
  }

  FrameRing ring_;
  double coming_wait_ = 0;
};

struct SplitCase {
  const char* name;
  const char* file;
  const char* coding;
  bool splits;
  const char* cut = "";  // Options for copying it once more.
};

class SplitKinds : public SplitDecoding, public testing::WithParamInterface<SplitCase> {};

TEST_P(SplitKinds, GiveTheFramesAndTimesOfOneDecoder) {
  const std::string file = GetParam().file;
  ffmpeg(long_bars + "-g 12 " + GetParam().coding + " whole-" + file);
  ffmpeg(std::string(GetParam().cut) + " -i whole-" + file + " -c copy " + file);
  const std::vector<std::string> serial = decode(file, std::nullopt);
  ASSERT_GE(serial.size(), 70);
  EXPECT_EQ(decode(file, eager), serial);
  EXPECT_EQ(watch.restarts >= 4, GetParam().splits) << watch.restarts;
}

constexpr const char* open_hevc =
    "-c:v libx265 -preset superfast -x265-params log-level=none:keyint=12:b-adapt=0:bframes=4";
INSTANTIATE_TEST_SUITE_P(
    , SplitKinds,
    testing::Values(SplitCase{"H264WithBFrames", "in.mp4", "-bf 3 -b_strategy 0", true},
                    SplitCase{"H264InTransportStream", "in.ts", "-c:v libx264 -bf 3", true},
                    SplitCase{"H264WithEditList", "in.mp4", "-bf 3", true, "-ss 0.7"},
                    SplitCase{"H264Interlaced", "in.mkv", "-flags +ildct+ilme", true},
                    SplitCase{"H264WithOpenGroups", "in.mp4", "-x264-params open-gop=1:b-adapt=0:bframes=4", false},
                    SplitCase{"H264WithIntraRefresh", "in.mp4", "-x264-params intra-refresh=1", false},
                    SplitCase{"H264WithoutTimes", "in.avi", "-c:v libx264 -bf 3", false},
                    SplitCase{"HevcWithOpenGroups", "in.mp4", open_hevc, true},
                    SplitCase{"HevcInTransportStream", "in.ts", open_hevc, true},
                    SplitCase{"HevcWithEditList", "in.mp4", open_hevc, true, "-ss 0.7"},
                    SplitCase{"Vp9", "in.webm", "-deadline realtime", true},
                    SplitCase{"Av1", "in.mkv", "-c:v libaom-av1 -usage realtime -cpu-used 8", true},
                    SplitCase{"MotionJpeg", "in.avi", "-c:v mjpeg", true}),
    case_name);

TEST_F(SplitDecoding, AParameterSetThatIsSentOnceIsNeverLeftBehind) {
  ffmpeg(long_bars + "-g 12 -c:v libx264 -bf 0 -coder cavlc first.mp4");
  ffmpeg(long_bars + "-g 12 -c:v libx264 -bf 0 -coder cabac second.mp4");
  ffmpeg("-i first.mp4 -c copy first.h264");
  ffmpeg("-i second.mp4 -c copy second.h264");
  ffmpeg("-i second.h264 -c copy -bsf:v filter_units=remove_types=7|8 bare.h264");
  write("in.h264", file_content(path() / "first.h264") + file_content(path() / "second.h264") +
                       file_content(path() / "bare.h264"));
  ffmpeg("-i in.h264 -c copy in.mp4");
  const std::vector<std::string> serial = decode("in.mp4", std::nullopt);
  ASSERT_EQ(serial.size(), 300);
  EXPECT_EQ(decode("in.mp4", eager), serial);
  EXPECT_GE(watch.restarts, 4);
}

TEST_F(SplitDecoding, DamageIsReportedAtItsFrame) {
  ffmpeg(long_bars + "-g 12 -sc_threshold 0 -bf 0 -x264-params slices=2 in.mp4");
  // Frame 53 loses its second slice. In MP4, each begins with its length.
  before_packet = [](AVPacket& packet) {
    if (packet.pts == 53 * packet.duration) av_shrink_packet(&packet, 4 + AV_RB32(packet.data));
  };
  std::vector<std::string> serial = decode("in.mp4", std::nullopt);
  std::vector<std::string> split = decode("in.mp4", eager);
  ASSERT_EQ(serial.at(53), "damage");
  ASSERT_EQ(split.size(), 101);
  // Up to the next key frame, the pixels are a decoder's guesses from its own history.
  for (auto* lines : {&serial, &split}) lines->erase(lines->begin() + 54, lines->begin() + 61);
  EXPECT_EQ(split, serial);
}

TEST_F(SplitDecoding, FewFramesWaitForASlowCaller) {
  ffmpeg(long_bars + "-g 25 in.mp4");
  std::ptrdiff_t most_ahead = 0;
  after_frame = [&](std::ptrdiff_t taken) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    most_ahead = std::max(most_ahead, watch.frames - taken);
  };
  EXPECT_EQ(decode("in.mp4", SplitPlan{.sessions = 3, .frames_ahead = 10}).size(), 100);
  EXPECT_LE(most_ahead, 10 + 3 + 8);  // And one for each session, and the front run's lead.
}

TEST_F(SplitDecoding, MoreSessionsStartOnlyForACallerThatWaitsForDeviceFrames) {
  ffmpeg("-f lavfi -i testsrc2=s=160x120:r=25:d=8 -g 12 in.mp4");
  const SplitPlan plan = on_demand(3, 30);
  decode("in.mp4", plan);
  EXPECT_EQ(watch.restarts, 0);
  watch.poses_as_gpu = true;
  decode("in.mp4", plan);
  EXPECT_GT(watch.restarts.exchange(0), 0);
  after_frame = [this](std::ptrdiff_t) { now += 4; };
  decode("in.mp4", plan);
  EXPECT_EQ(watch.restarts, 0);
}

TEST_F(SplitDecoding, ABriefWaitStartsOnlyAFewSessions) {
  ffmpeg("-f lavfi -i testsrc2=s=160x120:r=25:d=8 -g 12 in.mp4");
  watch.poses_as_gpu = true;
  after_frame = [this](std::ptrdiff_t taken) { now += taken < 30 ? 0 : 4; };
  decode("in.mp4", on_demand(21, 2100));
  EXPECT_LE(watch.sessions, 2);
}

TEST_F(SplitDecoding, ASessionsFailureReachesTheCaller) {
  ffmpeg(long_bars + "-g 12 in.mp4");
  watch.failing_restart = 3;
  EXPECT_THROW(decode("in.mp4", eager), Error);
}

TEST_F(SplitDecoding, SoundStaysBesideItsFramesAlthoughTheCodecsHoldManySeconds) {
  ffmpeg("-f lavfi -i testsrc2=s=160x120:r=0.25:d=60 -f lavfi -i sine=d=60:r=8000 -c:v mjpeg -c:a pcm_s16le in.nut");
  settings.overwrite = true;
  for (const char* codec : {"mjpeg", "libx264"}) {  // x264 holds most of these frames, as threads of the other may.
    settings.encode.codec = codec;
    settings.encode.codec_options["bf"] = "0";
    correct("in.nut", "out.nut");
    double latest = 0;
    for (const std::string& time : split(probe("out.nut", "packet=pts_time"))) {
      ASSERT_GT(std::stod(time), latest - 1) << codec;
      latest = std::max(latest, std::stod(time));
    }
    EXPECT_GT(latest, 59);
  }
}

}  // namespace
}  // namespace undistort::test
