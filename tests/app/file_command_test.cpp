#include <gmock/gmock.h>

#include <csignal>
#include <map>
#include <nlohmann/json.hpp>
#include <opencv2/calib3d.hpp>
#include <opencv2/imgproc.hpp>
#include <thread>

#include "tests/support/media.h"
#include "tests/support/process.h"

namespace undistort::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class FileCommand : public testing::Test, protected MediaFolder {
 protected:
  FileCommand() { write_lens("lens.yaml", -0.2); }

  static std::vector<std::string> command_line(const std::string& arguments) {
    std::vector<std::string> words = split("file " + arguments);
    words.insert(words.begin(), undistort_program());
    return words;
  }
  Outcome run(const std::string& arguments, std::string_view input = {}) const {
    return Process(command_line(arguments), input, path()).wait();
  }
  void succeed(const std::string& arguments) const {
    const Outcome outcome = run(arguments);
    EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
  }
  // Under one of prlimit's limits.
  Outcome run_limited(const std::string& limit, const std::string& arguments) const {
    std::vector<std::string> words = command_line(arguments);
    words.insert(words.begin(), {"prlimit", limit});
    return Process(words, "", path()).wait();
  }
  void expect_refusal(const std::string& arguments, int exit_code, const std::string& cause) const {
    const std::set<std::string> before = names();
    const Outcome outcome = run(arguments);
    EXPECT_EQ(outcome.exit_code, exit_code) << arguments;
    EXPECT_THAT(split(outcome.err, '\n'), testing::ElementsAre(HasSubstr(cause))) << arguments;
    EXPECT_EQ(names(), before) << arguments;
  }
};

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SKIP_UNDER_SANITIZERS() GTEST_SKIP() << "sanitizers keep memory of their own"
#else
#define SKIP_UNDER_SANITIZERS() static_cast<void>(0)
#endif

// Which limit first suffices depends on the machine, but none may hang the run or change its codec.
TEST_F(FileCommand, LackOfMemoryIsAnErrorAndNoReasonForAnotherEncoder) {
  SKIP_UNDER_SANITIZERS();
  ffmpeg(bars + "-frames:v 2 h264.mkv -frames:v 2 -c:v libx265 -x265-params log-level=none hevc.mkv");
  for (const std::string codec : {"h264", "hevc"}) {
    for (std::int64_t megabytes = 400; megabytes <= 800; megabytes += 40) {
      std::filesystem::remove(path() / "out.mkv");
      const Outcome outcome = run_limited("--as=" + std::to_string(megabytes << 20),
                                          codec + ".mkv -c lens.yaml -o out.mkv --overwrite --backend cpu");
      EXPECT_THAT(outcome.exit_code, AllOf(testing::Ne(2), testing::Ne(3))) << outcome.err;
      EXPECT_EQ(outcome.exit_code == 0 ? probe("out.mkv", "stream=codec_name") : codec, codec) << outcome.err;
    }
  }
}

TEST_F(FileCommand, EveryFrameMatchesOpenCvsCorrection) {
  ffmpeg(bars + "-vf gblur=sigma=1 -bf 2 in.mp4");
  succeed("in.mp4 -c lens.yaml --view same -o out.mp4 --stats stats.json");
  std::string source = pixels("in.mp4");
  std::string output = pixels("out.mp4");
  ASSERT_EQ(output.size(), source.size());
  const cv::Matx33d camera(128, 0, 79.5, 0, 128, 59.5, 0, 0, 1);
  for (std::size_t at = 0; at < source.size(); at += 160 * 120 * 3 / 2) {
    cv::Mat expected;
    cv::undistort(cv::Mat(120, 160, CV_8U, &source[at]), expected, camera, cv::Vec4d(-0.2, 0, 0, 0));
    EXPECT_GE(cv::PSNR(cv::Mat(120, 160, CV_8U, &output[at]), expected), 38);  // OpenCV's filter is linear, ours cubic.
  }
  EXPECT_THAT(file_content(path() / "out.mp4.camera.yaml"), HasSubstr("image_width: 160"));

  const auto stats = nlohmann::json::parse(file_content(path() / "stats.json"));
  EXPECT_EQ(stats.at("frames"), 10);
  EXPECT_EQ(stats.at("dropped"), 0);
  EXPECT_THAT(stats.at("backend").get<std::string>(), testing::AnyOf("cpu", "cuda"));
  EXPECT_GT(stats.at("fps"), 0);
  EXPECT_GE(stats.at("latency_ms").at("p99"), stats.at("latency_ms").at("p50"));
  for (const char* stage : {"capture", "kernel", "encode"}) EXPECT_GT(stats.at("stage_ms").at(stage), 0) << stage;
  for (const char* stage : {"upload", "download"})
    EXPECT_EQ(stats.at("stage_ms").at(stage) > 0, stats.at("backend") == "cuda");
}

TEST_F(FileCommand, AMistakeGetsOneLineItsExitCodeAndNoFile) {
  ffmpeg(bars + tone + "in.mp4");
  write_lens("wide.yaml", -0.2, {200, 100});
  write("broken.yaml", "camera_matrix: [");
  const std::string good = "in.mp4 -c lens.yaml -o out.mp4 ";
  expect_refusal("in.mp4 -c lens.yaml", 2, "--output");
  expect_refusal(good + "--no-such-option", 2, "--no-such-option");
  expect_refusal(good + "--every 0", 2, "--every");
  expect_refusal(good + "--start nan", 2, "--start");
  expect_refusal(good + "--codec nothing", 2, "nothing");
  expect_refusal(good + "--codec-option speed=9", 2, "speed");
  expect_refusal(good + "--pix-fmt cuda", 2, "--pix-fmt");
  expect_refusal(good + "--mask out.mp4", 2, "two outputs");
  expect_refusal(good + "--config absent.toml", 2, "absent.toml");
  expect_refusal("in.mp4 -c broken.yaml -o out.mp4", 2, "broken.yaml");
  expect_refusal("in.mp4 -c wide.yaml -o out.mp4", 2, "wide.yaml");
  expect_refusal("in.mp4 -c lens.yaml -o out.what", 2, "out.what");
  expect_refusal("in.mp4 -c lens.yaml -o out.png", 2, "out.png");
  expect_refusal("in.mp4 -c lens.yaml -o absent/out.mp4", 1, "absent/out.mp4");
  expect_refusal("two\nlines\x1b[2J.mp4 -c lens.yaml -o out.mp4", 1, "two\\x0alines\\x1b[2J.mp4");
}

TEST_F(FileCommand, DamageGivesExitCodeThreeEvenWhenQuiet) {
  const std::string whole = ffmpeg(bars + "-f yuv4mpegpipe -");
  const Outcome outcome = run("- -c lens.yaml -o out.mkv --quiet", whole.substr(0, whole.size() - 100));
  EXPECT_EQ(outcome.exit_code, 3);
  EXPECT_EQ(outcome.err, "error: standard input: damaged: the last frame is cut short\n");
  EXPECT_EQ(probe("out.mkv", "stream=nb_read_frames"), "9");
}

TEST_F(FileCommand, PipesCarryYuv4mpegAndNullLeavesNothing) {
  ffmpeg(bars + "in.y4m");
  const Outcome piped = run("- -c lens.yaml -o - --quiet", file_content(path() / "in.y4m"));
  succeed("in.y4m -c lens.yaml -o null");
  EXPECT_THAT(names(), testing::ElementsAre("in.y4m", "lens.yaml"));
  succeed("in.y4m -c lens.yaml -o out.y4m");
  EXPECT_EQ(piped.err, "");
  EXPECT_TRUE(piped.out == file_content(path() / "out.y4m"));
}

TEST_F(FileCommand, ANameIsOnlyEverAName) {
  ffmpeg(bars + "-frames:v 1 plain.mp4 -frames:v 1 plain.png");
  std::filesystem::create_directory(path() / "out");
  for (const std::string name : {"with spaces.mp4", "take:1.mp4", "100%s-%d{}.mp4", "still-50%d.png", "-dash.mp4",
                                 "vidéo-動画\xff.mp4", "UPPER.MP4", "concat:plain.mp4|plain.mp4"}) {
    std::filesystem::copy(path() / (name.ends_with("png") ? "plain.png" : "plain.mp4"), path() / name);
    const Outcome outcome =
        Process({undistort_program(), "file", "-c", "lens.yaml", "-o", "out/" + name, "--", name}, "", path()).wait();
    EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
    EXPECT_THAT(outcome.err, HasSubstr("1 frame in"));
    EXPECT_TRUE(std::filesystem::exists(path() / "out" / name)) << name;
  }
}

TEST_F(FileCommand, AnyOptionMayComeFromTheConfigFile) {
  ffmpeg(bars + "in.mp4");
  write("run.toml",
        "input = \"in.mp4\"\ncalibration = \"lens.yaml\"\noutput = \"from config.mkv\"\nsize = \"80x60\"\nevery = 2\n"
        "quiet = true\ncodec-option = [\"crf=30\", \"g=3\"]\njson = true\n[file]\nevery = 5\n");
  const Outcome outcome = run("--config run.toml --size 40x30");
  EXPECT_EQ(outcome.err, "");
  std::filesystem::rename(path() / "from config.mkv", path() / "out.mkv");
  EXPECT_EQ(probe("out.mkv", "stream=width,nb_read_frames"), "40 2");
  EXPECT_THAT(file_content(path() / "out.mkv"), AllOf(HasSubstr("crf=30.0"), HasSubstr("keyint=3 ")));
  write("typo.toml", "calibraton = \"lens.yaml\"\n");
  expect_refusal("in.mp4 -o out.mp4 --config typo.toml", 2, "typo.toml: no option is called calibraton");
}

TEST_F(FileCommand, AConfigFileIsWholeToml) {
  ffmpeg(bars + "in.mp4");
  write("run.toml",
        "\xef\xbb\xbf"
        "calibration = 'lens.yaml'\r\noutput = \"take #2 \\u00e9.mkv\"\r\n[file]  # videos\r\nduration = 0.2\r\n"
        "codec-option = [\r\n  \"crf=30\",\r\n]\r\n");
  succeed("in.mp4 --config run.toml");
  std::filesystem::rename(path() / "take #2 \xc3\xa9.mkv", path() / "out.mkv");
  EXPECT_EQ(probe("out.mkv", "stream=nb_read_frames"), "5");
  EXPECT_THAT(file_content(path() / "out.mkv"), HasSubstr("crf=30.0"));
  write("cut.toml", "view = \"full\"\ncalibration = \"lens.yaml\n");
  expect_refusal("in.mp4 -o out.mp4 --config cut.toml", 2, "cut.toml: line 2: ");
}

TEST_F(FileCommand, AConfigFileThatIsNotTomlIsRefusedWithItsLineAndTheMend) {
  for (const auto& [line, mend] :
       std::map<std::string, std::string>{{"view = full", "quote the value"},
                                          {"size = 80x60", "quote the value"},
                                          {"input = rtsp://user:hunter2@127.0.0.1/a", "quote the value"},
                                          {"rtsp://user:hunter2@127.0.0.1/a", "write key = value"},
                                          {"overwrite = false", "remove the repeated key"},
                                          {"default.overwrite = false", "remove the repeated key overwrite"},
                                          {"quiet", "quiet = true"},
                                          {"quiet = ''", "quiet is true or false"},
                                          {"view: full", "write key = value"},
                                          {"; front", "begin a comment with #"},
                                          {"drop = [audio, tags]", "quote the value"},
                                          {R"(drop = ["audio" "tags"])", "write a list as"},
                                          {R"(output = "C:\Users\x.mp4")", "single quotes"},
                                          {"output = 'caf\xe9.mp4'", "UTF-8"},
                                          {"[file", "write a section as"},
                                          {"a.b.c.d.e = 1", "hold no sections"},
                                          {"drop = " + std::string(100'000, '['), "without lists in them"}}) {
    write("run.toml", "overwrite = true\n" + line + "\n");
    const Outcome outcome = run("in.mp4 -c lens.yaml -o out.mp4 --config run.toml");
    EXPECT_EQ(outcome.exit_code, 2) << line;
    EXPECT_THAT(outcome.err,
                AllOf(HasSubstr("run.toml: line 2: "), HasSubstr(mend), testing::Not(HasSubstr("hunter"))));
  }
}

TEST_F(FileCommand, AConfigFileHasALimit) {
  const std::string job = "in.mp4 -c lens.yaml -o out.mp4 --config ";
  expect_refusal(job + "/dev/zero", 2, "/dev/zero: is over the limit of 1 MB");
  std::string key = "a";
  for (int dots = 0; dots < 20'000; ++dots) key += ".a";
  write("run.toml", key + " = 1");
  expect_refusal(job + "run.toml", 2, "hold no sections");
  write("run.toml", key + ".a = 1");
  expect_refusal(job + "run.toml", 2, "20,000 dots");
}

TEST_F(FileCommand, ThePixelAspectStaysUnlessTheViewUnsqueezesThePicture) {
  ffmpeg(bars + "-vf scale=120:120,setsar=4/3 in.mp4");
  succeed("in.mp4 -c lens.yaml --aspect-change stretched -o squeezed.mp4");
  EXPECT_EQ(probe("squeezed.mp4", "stream=width,sample_aspect_ratio"), "120 4:3");
  write_lens("view.yaml", 0);
  succeed("in.mp4 -c lens.yaml --aspect-change stretched --view view.yaml -o wide.mp4");
  EXPECT_EQ(probe("wide.mp4", "stream=width,sample_aspect_ratio"), "160 1:1");
  succeed("wide.mp4 -c lens.yaml --aspect-change stretched --view view.yaml --inverse --size 120x120 -o back.mp4");
  EXPECT_EQ(probe("back.mp4", "stream=width,sample_aspect_ratio"), "120 4:3");
}

TEST_F(FileCommand, TheMaskIsWhiteExactlyWhereThePictureIs) {
  ffmpeg("-f lavfi -i color=white:s=160x120 -frames:v 1 -pix_fmt gray in.png");
  succeed("in.png -c lens.yaml --view full -o out.png --mask mask.png");
  const std::string mask = pixels("mask.png");
  EXPECT_TRUE(mask == pixels("out.png"));
  EXPECT_THAT(mask, AllOf(testing::Contains('\0'), testing::Contains('\xff')));
}

TEST_F(FileCommand, AStereoPairGivesTheSameAsOneVideoSideBySide) {
  const auto camera = [](double k1, double cy) {
    return "  camera_model: pinhole\n  distortion_model: radtan\n  resolution: [160, 120]\n  intrinsics: [128, 128, "
           "80, " +
           std::to_string(cy) + "]\n  distortion_coeffs: [" + std::to_string(k1) + ", 0, 0, 0]\n";
  };
  write("rig.yaml", "cam0:\n" + camera(-0.2, 60) + "cam1:\n" + camera(-0.1, 64) +
                        "  T_cn_cnm1: [[1, 0, 0, -0.1], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]\n");
  ffmpeg(bars +
         "-lavfi format=gray,split=3[left][a][b];[b]hflip,split[right][c];[a][c]hstack[both] "
         "-map [left] left.y4m -map [right] right.y4m -map [both] both.y4m");
  succeed("left.y4m right.y4m --stereo -c rig.yaml -o l.y4m -o r.y4m");
  succeed("both.y4m --stereo -c rig.yaml -o pair.y4m");
  ffmpeg("-i l.y4m -i r.y4m -lavfi hstack stacked.y4m");
  EXPECT_GE(worst_psnr("pair.y4m", "stacked.y4m"), 55);
  EXPECT_NE(file_content(path() / "l.y4m.camera.yaml"), file_content(path() / "r.y4m.camera.yaml"));

  ffmpeg("-i right.y4m -frames:v 7 short.y4m");
  EXPECT_THAT(run("left.y4m short.y4m --stereo -c rig.yaml -o a.y4m -o b.y4m").err,
              HasSubstr("has 10 frames and the right one 7"));
  expect_refusal("left.y4m --stereo -c rig.yaml -o c.y4m", 2, "splits one input into halves");
}

TEST_F(FileCommand, CtrlCLeavesAPlayablePartThatSaysSo) {
  ffmpeg("-f lavfi -i testsrc2=s=160x120:d=1 -preset ultrafast short.mp4");
  ffmpeg("-stream_loop 400 -i short.mp4 -c copy in.mp4");
  Process process(command_line("in.mp4 -c lens.yaml -o out.mp4 --quiet"), "", path());
  for (int tries = 0; tries < 3000 && !names().contains("out.partial.mp4"); ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  process.send_signal(SIGINT);
  const Outcome outcome = process.wait();
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_EQ(outcome.err, "error: interrupted after " + probe("out.partial.mp4", "stream=nb_read_frames") +
                             " frames; they are in out.partial.mp4\n");
  EXPECT_FALSE(names().contains("out.mp4"));
}

TEST_F(FileCommand, ATerminalShowsABarWithRateAndTimeLeft) {
  ffmpeg("-f lavfi -i testsrc2=s=160x120:d=1 -preset ultrafast short.mp4");
  ffmpeg("-stream_loop 79 -i short.mp4 -c copy in.mp4");
  std::filesystem::create_symlink(undistort_program(), path() / "undistort");
  const Outcome outcome =
      Process({"script", "-qec", "./undistort file in.mp4 -c lens.yaml -o out.mp4", "/dev/null"}, "", path()).wait();
  EXPECT_THAT(outcome.out,
              testing::ContainsRegex("\\[[# ]+\\] [0-9]+%, [0-9]+ of 2000 frames, [0-9.]+ fps, 0:[0-9]+ left"));
  EXPECT_THAT(outcome.out, HasSubstr("\x1b[K2000 frames in"));
}

TEST_F(FileCommand, AFileSizeLimitIsAnErrorAndLeavesNothing) {
  ffmpeg(bars + "in.mp4");
  for (const std::string output : {"out.y4m", "out-%d.bmp"}) {
    const Outcome outcome = run_limited("--fsize=20000", "in.mp4 -c lens.yaml -o " + output);
    EXPECT_EQ(outcome.exit_code, 1);
    EXPECT_THAT(outcome.err, HasSubstr("cannot write: File too large"));
    EXPECT_THAT(names(), testing::ElementsAre("in.mp4", "lens.yaml"));
  }
}

TEST_F(FileCommand, OversizeFramesAreRefusedWithinAMemoryCap) {
  SKIP_UNDER_SANITIZERS();
  // Only headers: the pixels would take 0.7 to 1.4 GB.
  write("huge.y4m", "YUV4MPEG2 W20000 H12000 F25:1 C444p16\nFRAME\n");
  ffmpeg(bars + "-frames:v 1 -pix_fmt yuvj444p huge.jpg");
  patch("huge.jpg", "\xff\xc0", "\x2e\xe0\x4e\x20", 5);
  std::filesystem::resize_file(path() / "huge.jpg", 1 << 20);
  ffmpeg("-f lavfi -i color=s=16400x16 -frames:v 1 -c:v png wide.mov");
  for (const std::string input : {"huge.y4m", "huge.jpg", "wide.mov"}) {
    const Outcome outcome = run_limited("--data=500000000", input + " -c lens.yaml -o null --backend cpu");
    EXPECT_EQ(outcome.exit_code, 1);
    EXPECT_THAT(outcome.err, AllOf(HasSubstr(input), HasSubstr("limit of 16384")));
    EXPECT_LT(outcome.peak_memory_kib, 200'000) << input;
  }
}

TEST_F(FileCommand, MemoryIsFlatOverAClipTenTimesAsLong) {
  SKIP_UNDER_SANITIZERS();
  ffmpeg("-f lavfi -i testsrc2=s=640x480:d=2 -f lavfi -i sine=d=2 -preset ultrafast -bf 2 short.mp4");
  ffmpeg("-stream_loop 9 -i short.mp4 -c copy long.mp4");
  const auto peak_kib = [&](const std::string& arguments) {
    const Outcome outcome = run(arguments + " -c lens.yaml --overwrite -o out.mkv --codec mpeg4");
    EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
    return outcome.peak_memory_kib;
  };
  constexpr long frame_kib = 640 * 480 * 3 / 2 / 1024;
  const long one_frame = peak_kib("short.mp4 --duration 0.01");
  const long short_clip = peak_kib("short.mp4");
  const long long_clip = peak_kib("long.mp4");
  EXPECT_LT(long_clip - short_clip, 25 * frame_kib);  // The queues may not fill in a short run.
  EXPECT_LT(long_clip - one_frame, 100 * frame_kib);
}

}  // namespace
}  // namespace undistort::test
