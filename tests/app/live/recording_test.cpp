#include "tests/app/live/live_fixture.h"

namespace undistort::test {
namespace {

class LiveRecording : public LiveFixture {
 protected:
  // A camera that sends a frame when it is told to, so that a test knows which file gets which.
  struct Filming {
    Socket camera;
    std::unique_ptr<Process> live;
  };
  Filming film(const std::string& arguments, const std::string& pipe = "in") const {
    Socket camera = fill_pipe(pipe, "");
    return {std::move(camera), start(pipe + " --input-format gray " + arguments)};
  }
  // Waits until `file`, of YUV4MPEG, has gained the frame.
  void shoot(const Filming& filming, const std::string& file, int frames = 1) const {
    const auto recorded = [&] {
      return std::filesystem::exists(path() / file) ? occurrences(file_content(path() / file), "FRAME") : 0;
    };
    for (int i = 0; i < frames; ++i) {
      const int before = recorded();
      write_all(filming.camera.descriptor(), std::string(160 * 120, 'x'));
      ASSERT_TRUE(eventually([&] {
        return recorded() > before && std::filesystem::exists(path() / (file + ".camera.yaml"));
      })) << filming.live->err();
    }
  }
};

TEST_F(LiveRecording, ReplayedFramesAreThoseOfTheFileCommandAndTakeTheirTime) {
  ffmpeg(pattern(1) + "-bf 2 in.mp4");
  tool(undistort_program() + " file in.mp4 -c lens.yaml -o expected.y4m");
  EXPECT_GT(seconds_for([&] { succeed("in.mp4 -o out.y4m -o out.mkv -o null"); }), 0.8);
  EXPECT_TRUE(pixels("out.y4m") == pixels("expected.y4m"));
  EXPECT_GT(worst_psnr("out.mkv", "expected.y4m"), 38);
  EXPECT_EQ(probe("out.mkv", "stream=codec_name,has_b_frames,nb_read_frames"), "h264 0 25");
  EXPECT_EQ(times("out.mkv"), times("expected.y4m"));
  EXPECT_EQ(file_content(path() / "out.mkv.camera.yaml"), file_content(path() / "expected.y4m.camera.yaml"));
  EXPECT_EQ(stats().at("frames"), 25);
  for (const nlohmann::json& output : stats().at("outputs").get<std::vector<nlohmann::json>>()) {
    EXPECT_EQ(output.at("frames").get<int>() + output.at("dropped").get<int>(), 25);
  }
}

TEST_F(LiveRecording, DurationIsExactToTheFrame) {
  ffmpeg(pattern(5) + "in.mp4");
  succeed("in.mp4 -o out.mp4 --duration 0.6");
  EXPECT_EQ(probe("out.mp4", "stream=nb_read_frames"), "15");
}

TEST_F(LiveRecording, SoundStaysInStepInEachContainerWhetherCopiedOrConverted) {
  ffmpeg(flashes(2.6) + "-bf 2 -c:a aac aac.ts");
  ffmpeg(flashes(2.6) + "-c:v mjpeg -c:a pcm_mulaw -ar 8000 g711.mkv");
  const auto copying = spawn(undistort_program() + " live aac.ts -c lens.yaml -o aac.mkv -o aac.mp4 -o aac2.ts");
  succeed("g711.mkv -o g711.mp4 -o g711.ts -o g711.webm -o g711-2.mkv");
  EXPECT_EQ(copying->wait().exit_code, 0);
  for (const char* file : {"aac.mkv", "aac.mp4", "aac2.ts", "g711.mp4", "g711.ts", "g711.webm", "g711-2.mkv"}) {
    expect_sound_in_step(file);
  }
  EXPECT_EQ(probe("g711.mp4", "stream=codec_name"), "h264 aac");
  EXPECT_EQ(probe("g711-2.mkv", "stream=codec_name"), "h264 pcm_mulaw");
}

TEST_F(LiveRecording, EncodersThatReorderLoseNoFrameAndKeyFramesComeEachSecond) {
  ffmpeg(flashes(2.4) + "-c:a aac in.mp4");
  const auto other = spawn(undistort_program() + " live in.mp4 -c lens.yaml -o old.ts --codec mpeg2video");
  succeed("in.mp4 -o out.mp4 -o out.ts -o out.mkv --codec-option bf=2");
  other->wait();
  for (const char* file : {"out.mp4", "out.ts", "out.mkv", "old.ts"}) {
    EXPECT_EQ(pixels(file).size(), 60 * frame_bytes) << file;
    expect_sound_in_step(file);
  }
  ffmpeg("-f lavfi -i smptebars=s=160x120:r=4:d=2.2 slow.mkv");
  succeed("slow.mkv -o slow.mp4 --rate 100");
  EXPECT_EQ(probe("slow.mp4", "frame=key_frame"), "1 0 0 0 1 0 0 0 1");
}

TEST_F(LiveRecording, SoundIsKeptBetweenFramesThatAreSecondsApart) {
  ffmpeg("-f lavfi -i testsrc2=s=160x120:r=0.25:d=5 -f lavfi -i sine=d=4.2:r=8000 -c:v mjpeg -c:a pcm_s16le in.nut");
  succeed("in.nut -o out.mkv");
  EXPECT_TRUE(ffmpeg("-i out.mkv -f s16le -") == ffmpeg("-i in.nut -f s16le -"));
}

TEST_F(LiveRecording, AKilledRunLosesUnderASecond) {
  const Socket source = fill_pipe("in", ffmpeg(flashes(3) + camera_codec + "-c:a aac -f matroska -"));
  const auto live = start("in -o out.mkv -o out.mp4 -o out.ts");
  const std::array files{"out.mkv", "out.mp4", "out.ts"};
  for (const char* file : files) ASSERT_TRUE(eventually([&] { return frame_count(file) > 50; })) << file;
  stop(*live, 128 + SIGKILL, SIGKILL);
  for (const char* file : files) {
    EXPECT_GT(pixels(file).size() / frame_bytes, 50U) << file;
    EXPECT_GT(times(file, "a").back(), 1.5) << file;
  }
}

TEST_F(LiveRecording, ADeletedFolderIsMadeAgainAndItsFramesAreReported) {
  for (const auto& [output, first, second] :
       {std::array{"all/out.y4m", "all/out.y4m", "all/out.y4m"}, {"all/%d.y4m", "all/1.y4m", "all/2.y4m"}}) {
    std::filesystem::remove_all(path() / "all");
    std::filesystem::create_directory(path() / "all");
    const Filming filming = film(fmt::format("-o {}", output));
    shoot(filming, first, 3);
    std::filesystem::remove_all(path() / "all");
    shoot(filming, second, 2);
    EXPECT_THAT(stop(*filming.live, 3).err, HasSubstr("was deleted while it was being recorded; 3 frames are lost"));
    EXPECT_EQ(frame_count(second), 2);
    EXPECT_EQ(stats()["dropped_by"]["file_lost"], 3);
    EXPECT_EQ(stats()["outputs"][0]["frames"], 2);
  }
}

TEST_F(LiveRecording, AFileThatIsMovedAwayKeepsItsFramesAndOneThatTakesItsNameIsLeftAlone) {
  const Filming filming = film("-o out.y4m --overwrite");
  shoot(filming, "out.y4m", 3);
  std::filesystem::rename(path() / "out.y4m", path() / "moved.y4m");
  shoot(filming, "out.y4m", 2);
  std::filesystem::rename(write("other", "another's"), path() / "out.y4m");
  shoot(filming, "out-0001.y4m");
  write("out-0001.y4m", "written in place");
  shoot(filming, "out-0002.y4m");
  // No frame follows to make it look.
  std::filesystem::remove(path() / "out-0002.y4m");
  EXPECT_THAT(stop(*filming.live, 3).err, AllOf(HasSubstr("was moved away"), HasSubstr("4 frames are lost")));
  EXPECT_EQ(frame_count("moved.y4m"), 3);
  EXPECT_EQ(file_content(path() / "out.y4m"), "another's");
  EXPECT_EQ(file_content(path() / "out-0001.y4m"), "written in place");
}

TEST_F(LiveRecording, ASecondRunCannotTakeTheNameButSharesAPattern) {
  using std::filesystem::perms;
  std::filesystem::permissions(write("out.y4m", "older"), perms::owner_read | perms::owner_write | perms::group_write);
  const Filming first = film("-o out.y4m -o %d.y4m --overwrite");
  const Filming second = film("-o %d.y4m --overwrite", "in2");
  ASSERT_TRUE(logs(*second.live, "using the"));
  shoot(first, "out.y4m");
  ASSERT_TRUE(eventually([&] { return names().contains("1.y4m.camera.yaml"); }));
  shoot(second, "2.y4m", 2);

  ffmpeg(bars + "in.mp4");
  const std::string camera = file_content(path() / "out.y4m.camera.yaml");
  expect_refusal("in.mp4 -o out.y4m --overwrite --fov 40", 2, "is being recorded by another run");
  stop(*first.live);
  stop(*second.live);
  EXPECT_EQ(file_content(path() / "out.y4m.camera.yaml"), camera);
  EXPECT_EQ(frame_count("1.y4m"), 1);
  EXPECT_EQ(frame_count("2.y4m"), 2);
  EXPECT_EQ(std::filesystem::status(path() / "out.y4m").permissions(),
            perms::owner_read | perms::owner_write | perms::group_write);
}

TEST_F(LiveRecording, SegmentsHoldEveryFrameAndAllSoundAndARestartGoesOnCounting) {
  ffmpeg(flashes(2.4) + "-c:a pcm_s16le in.mkv");
  succeed("in.mkv -o out.mkv --segment 1");
  EXPECT_EQ(frame_count("out-0001.mkv"), 25);
  EXPECT_EQ(frame_count("out-0002.mkv"), 25);
  EXPECT_EQ(frame_count("out-0003.mkv"), 10);
  EXPECT_EQ(times("out-0002.mkv").front(), 0);
  EXPECT_TRUE(names().contains("out-0003.mkv.camera.yaml"));
  std::string sound;
  for (const int number : {1, 2, 3}) sound += ffmpeg(fmt::format("-i out-000{}.mkv -f s16le -", number));
  EXPECT_TRUE(sound == ffmpeg("-i in.mkv -f s16le -"));

  std::filesystem::remove(path() / "out-0001.mkv");
  succeed("in.mkv -o out-%04d.mkv --duration 0.2 --overwrite");
  EXPECT_EQ(frame_count("out-0004.mkv"), 5);
  EXPECT_EQ(frame_count("out-0003.mkv"), 10);
}

TEST_F(LiveRecording, AChangedCalibrationTakesOverBetweenTwoFramesAndABrokenOneDoesNot) {
  ffmpeg("-f lavfi -i smptebars=s=160x120:r=25:d=60 -qp 0 -preset ultrafast in.mp4");
  const auto frame_through_lens = [&] {
    tool(undistort_program() + " file in.mp4 -c lens.yaml -o one.y4m --duration 0.01 --overwrite");
    return pixels("one.y4m");
  };
  const std::string before = frame_through_lens();
  const auto live = start("in.mp4 -o out.y4m");
  ASSERT_TRUE(grows("out.y4m"));
  write("lens.yaml", "camera_matrix: [");
  ASSERT_TRUE(logs(*live, "the old calibration stays"));
  write_lens("lens.yaml", -0.2, {160, 90});
  ASSERT_TRUE(logs(*live, "the old calibration stays", 2));
  std::filesystem::rename(write_lens("new.yaml", -0.05), path() / "lens.yaml");
  ASSERT_TRUE(logs(*live, "has changed"));
  ASSERT_TRUE(grows("out.y4m"));
  stop(*live);
  EXPECT_EQ(stats().at("reloads"), 1);

  const std::string after = frame_through_lens();
  const std::string recorded = pixels("out.y4m");
  std::size_t at = 0;
  while (recorded.compare(at, frame_bytes, before) == 0) at += frame_bytes;
  EXPECT_EQ(file_content(path() / fmt::format("out.y4m.from-frame-{}.camera.yaml", at / frame_bytes)),
            file_content(path() / "one.y4m.camera.yaml"));
  while (recorded.compare(at, frame_bytes, after) == 0) at += frame_bytes;
  EXPECT_EQ(at, recorded.size());

  succeed("in.mp4 -o out.y4m --duration 0.1 --overwrite");
  EXPECT_THAT(names(), Not(testing::Contains(HasSubstr("from-frame"))));
}

TEST_F(LiveRecording, AFullDiskEndsOnlyTheRecording) {
  ffmpeg(pattern(1) + "in.mp4");
  const Outcome outcome = start("in.mp4 -o large.y4m -o small.mkv", "prlimit --fsize=300000")->wait();
  EXPECT_EQ(outcome.exit_code, 3);
  EXPECT_THAT(outcome.err, HasSubstr("large.y4m: cannot write: File too large"));
  EXPECT_EQ(frame_count("small.mkv"), 25);
  EXPECT_EQ(stats()["outputs"][0]["frames"], 10);
  EXPECT_EQ(stats()["dropped_by"]["output_down"], 15);
}

TEST_F(LiveRecording, SegmentsThatCannotBeWrittenLeaveNoFiles) {
  ffmpeg(pattern(1) + "in.mp4");
  const Outcome outcome =
      spawn("prlimit --fsize=200 " + undistort_program() + " live in.mp4 -c lens.yaml -q -o all/%d.mkv")->wait();
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_TRUE(std::filesystem::is_empty(path() / "all"));
}

TEST_F(LiveRecording, DamageInAFileIsCountedAndGivesExitCodeThree) {
  ffmpeg(pattern(0.6) + "-c:v mjpeg in.mkv");
  std::string content = file_content(path() / "in.mkv");
  write("in.mkv", content.replace(content.rfind("\xff\xd8\xff"), 700, 700, 'x'));
  EXPECT_EQ(run("in.mkv -o out.mkv").exit_code, 3);
  EXPECT_EQ(frame_count("out.mkv"), 14);
  EXPECT_EQ(stats()["dropped_by"]["undecodable"], 1);
}

TEST_F(LiveRecording, RefusalsComeBeforeAnyFileIsMade) {
  ffmpeg(bars + "in.mp4");
  write("taken.mkv", "older");
  expect_refusal("in.mp4", 2, "give an output");
  expect_refusal("in.mp4 -o new.mkv -o taken.mkv", 2, "taken.mkv: exists");
  expect_refusal("in.mp4 -o in.mp4 --overwrite", 2, "is an input");
  expect_refusal("in.mp4 -o new.mkv -o ./new.mkv", 2, "two outputs");
  expect_refusal("in.mp4 -o new.avi", 2, "cannot be written live");
  expect_refusal("in.mp4 -o new.mkv -o new.ts --codec ffv1", 2, "does not go in this type of file");
  expect_refusal("in.mp4 -o new.mp4 --size 161x121", 2, "choose an even --size");
  expect_refusal("in.mp4 -o %Y-%m-%d.mkv", 2, "no date");
  expect_refusal("in.mp4 -o null --segment 10", 2, "--segment needs a file");
  expect_refusal("in.mp4 -o nowhere/new.mkv", 1, "cannot write");
  expect_refusal("missing.mp4 -o new.mkv", 1, "No such file");
  expect_refusal("lens.yaml -o new.mkv", 1, "is not a video");
  expect_refusal("/dev/video63 -o new.mkv", 1, "/dev/video63: cannot open");
  expect_refusal("in.mp4 -o /dev/video63", 1, "/dev/video63: cannot open");
  expect_refusal("in.mp4 -o new.mkv --calibration-size 160x90", 2, "160x90");
  EXPECT_EQ(file_content(path() / "taken.mkv"), "older");
}

}  // namespace
}  // namespace undistort::test
