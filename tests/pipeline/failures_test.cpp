// A failure in any stage stops them all, and nothing is lost or left behind.

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "pipeline/engine.h"
#include "tests/pipeline/file_fixture.h"
#include "tests/support/eventually.h"

namespace undistort::test {
namespace {

enum class Fault : std::uint8_t { none, start, allocate, prepare, submit, wait };

// What a backend was asked to do, and the call at which it fails.
struct Watch {
  std::atomic<Fault> fault = Fault::none;
  std::atomic<int> calls_left = 0;
  std::function<void()> before_fault = [] {};
  std::atomic<int> jobs_in_flight = 0;
  std::atomic<int> most_in_flight = 0;
  std::atomic<int> frames_outside_ring = 0;
  std::mutex mutex;
  std::set<const std::uint8_t*> ring;

  void pass(Fault place) {
    if (place != fault || calls_left-- > 0) return;
    before_fault();
    throw Error("injected fault");
  }
};

class WatchedJob : public Job {
 public:
  WatchedJob(std::unique_ptr<Job> job, Watch& watch) : job_(std::move(job)), watch_(watch) {
    watch_.most_in_flight = std::max<int>(watch_.most_in_flight, ++watch_.jobs_in_flight);
  }
  ~WatchedJob() override { --watch_.jobs_in_flight; }
  StageTimes wait() override {
    watch_.pass(Fault::wait);
    job_->wait();
    return {.upload = {0, 1}, .kernel = {1, 3}, .download = {3, 7}};
  }

 private:
  std::unique_ptr<Job> job_;
  Watch& watch_;
};

class WatchedWarp : public Warp {
 public:
  WatchedWarp(std::unique_ptr<Warp> warp, Watch& watch) : warp_(std::move(warp)), watch_(watch) {}
  std::unique_ptr<Job> submit(const ConstFrameView& source, const FrameView& output) override {
    watch_.pass(Fault::submit);
    const std::lock_guard lock(watch_.mutex);
    if (!watch_.ring.contains(source.planes[0].data) || !watch_.ring.contains(output.planes[0].data))
      ++watch_.frames_outside_ring;
    return std::make_unique<WatchedJob>(warp_->submit(source, output), watch_);
  }

 private:
  std::unique_ptr<Warp> warp_;
  Watch& watch_;
};

class WatchedBackend : public Backend {
 public:
  WatchedBackend(const EngineSettings& settings, Watch& watch) : backend_(make_backend(settings)), watch_(watch) {
    watch_.pass(Fault::start);
  }
  std::string name() const override { return backend_->name(); }
  std::string device() const override { return backend_->device(); }
  Buffer allocate(std::size_t bytes) override {
    watch_.pass(Fault::allocate);
    Buffer buffer = backend_->allocate(bytes);
    const std::lock_guard lock(watch_.mutex);
    watch_.ring.insert(buffer.get());
    return buffer;
  }
  std::unique_ptr<Warp> prepare(std::shared_ptr<const WarpPlan> plan) override {
    watch_.pass(Fault::prepare);
    return std::make_unique<WatchedWarp>(backend_->prepare(std::move(plan)), watch_);
  }

 private:
  std::unique_ptr<Backend> backend_;
  Watch& watch_;
};

class Failures : public FileFixture {
 protected:
  Failures() {
    std::signal(SIGPIPE, SIG_IGN);
    control.backend = [this](const EngineSettings& engine) { return std::make_unique<WatchedBackend>(engine, watch); };
  }

  void make_long_clip() const {
    ffmpeg("-f lavfi -i testsrc2=s=160x120:d=8 -f lavfi -i sine=d=8 -preset ultrafast -bf 2 in.mp4");
  }

  // A named pipe, and a descriptor that holds both its ends open without using them.
  int make_idle_pipe(const std::string& name) const {
    mkfifo((path() / name).c_str(), 0600);
    return open((path() / name).c_str(), O_RDWR | O_CLOEXEC);
  }
  // Two frames arrive, and then the sender stalls.
  int make_stalled_input() const {
    const int pipe = make_idle_pipe("in.y4m");
    fcntl(pipe, F_SETPIPE_SZ, 1 << 20);
    const std::string frames = ffmpeg(bars + "-frames:v 2 -f yuv4mpegpipe -");
    EXPECT_EQ(::write(pipe, frames.data(), frames.size()), std::ssize(frames));
    return pipe;
  }

  Watch watch;
};

TEST_F(Failures, FramesStayInTheRingAndJobsOverlap) {
  make_long_clip();
  control.on_progress = [&](Progress progress) {
    while (progress.frames == 1 && watch.most_in_flight < 3) std::this_thread::yield();
  };
  const RunStats stats = attempt("in.mp4", "out.mp4").stats;
  EXPECT_EQ(stats.frames, 200);
  EXPECT_GE(watch.most_in_flight, 3);
  EXPECT_LE(watch.frames_outside_ring, 20);  // Those that were decoded while the backend started.
  EXPECT_LT(watch.ring.size(), 60);
  EXPECT_EQ(std::tuple(stats.stage_ms.upload, stats.stage_ms.kernel, stats.stage_ms.download), std::tuple(1, 2, 4));
}

TEST_F(Failures, AFaultAnywhereInTheEngineEndsTheRunCleanly) {
  make_long_clip();
  for (const Fault fault : {Fault::start, Fault::allocate, Fault::prepare, Fault::submit, Fault::wait}) {
    for (const int good_calls : {0, 1, 2, 13, 30}) {
      if (good_calls > 0 && (fault == Fault::start || fault == Fault::prepare)) continue;
      watch.fault = fault;
      watch.calls_left = good_calls;
      EXPECT_EQ(refusal<Error>("in.mp4", good_calls % 2 == 0 ? "out.mp4" : "out-%d.png"), "injected fault");
      EXPECT_EQ(watch.jobs_in_flight, 0);
    }
  }
}

TEST_F(Failures, AFaultInCaptureEndsTheRunCleanly) {
  ffmpeg("-f lavfi -i testsrc2=s=160x120:d=2 in-%d.png");
  control.on_progress = [&](Progress) { std::filesystem::remove(path() / "in-50.png"); };
  EXPECT_THAT([&] { attempt("in-%d.png", "out.mkv"); },
              testing::ThrowsMessage<Error>(HasSubstr("in-50.png: cannot read")));
  EXPECT_THAT(names(), Not(testing::Contains(testing::StartsWith("out"))));
}

TEST_F(Failures, AFullDiskIsNamed) {
  make_long_clip();
  for (const std::string output : {"full.y4m", "full.mkv", "full.png"}) {
    std::filesystem::create_symlink("/dev/full", path() / output);
    if (output == "full.png") settings.selection.duration = 0.01;
    EXPECT_THAT(refusal<DiskFull>("in.mp4", output), HasSubstr(output + ": cannot write: No space left on device"));
  }
}

TEST_F(Failures, AFinishedVideoOutlivesTheOtherOfItsPair) {
  ffmpeg(bars + "left.mp4");
  const int pipe = make_stalled_input();
  const std::string camera =
      "  camera_model: pinhole\n  intrinsics: [128, 128, 80, 60]\n  resolution: [160, 120]\n"
      "  distortion_model: radtan\n  distortion_coeffs: [0, 0, 0, 0]\n";
  settings.geometry = {
      .calibration =
          write("rig.yaml", "cam0:\n" + camera + "cam1:\n" + camera +
                                "  T_cn_cnm1: [[1, 0, 0, -0.1], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]\n")};
  settings.routes = {{path() / "left.mp4", path() / "a.mp4"}, {path() / "in.y4m", path() / "b.mkv"}};
  // The right one's third frame comes, and fails, only when the left file has its index.
  const std::jthread sender([&] {
    EXPECT_TRUE(eventually([&] {
      return names().contains("a.partial.mp4") &&
             file_content(path() / "a.partial.mp4").find("moov") != std::string::npos;
    }));
    watch.fault = Fault::submit;
    const std::string frame = "FRAME\n" + std::string(160 * 120 * 3 / 2, 'x');
    EXPECT_EQ(::write(pipe, frame.data(), frame.size()), std::ssize(frame));
  });
  EXPECT_THAT([&] { undistort_file(settings, control); }, testing::ThrowsMessage<Error>(HasSubstr("a.partial.mp4")));
  EXPECT_EQ(probe("a.partial.mp4", "stream=nb_read_frames"), "10");
  close(pipe);
}

TEST_F(Failures, AClosedPipeIsNamed) {
  make_long_clip();
  const int pipe = make_idle_pipe("out.y4m");
  control.on_progress = [&](Progress progress) {
    if (progress.frames == 1) close(pipe);
  };
  EXPECT_THAT(refusal<Error>("in.mp4", "out.y4m"), HasSubstr("out.y4m: cannot write: Broken pipe"));
}

TEST_F(Failures, AFailureEndsAWaitForInput) {
  const int pipe = make_stalled_input();
  watch.fault = Fault::wait;
  watch.calls_left = 1;
  EXPECT_EQ(refusal<Error>("in.y4m", "out.mkv"), "injected fault");
  close(pipe);
}

TEST_F(Failures, AnInterruptionEndsAWaitForAPipesOtherEnd) {
  ffmpeg(bars + "in.mp4");
  mkfifo((path() / "pipe.y4m").c_str(), 0600);
  for (const auto& [input, output] : {std::pair{"pipe.y4m", "out.mp4"}, {"in.mp4", "pipe.y4m"}}) {
    std::stop_source interrupt;
    control.interrupt = interrupt.get_token();
    const std::jthread later([&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(150));
      interrupt.request_stop();
    });
    EXPECT_THAT(refusal<Error>(input, output), HasSubstr("pipe.y4m: cannot open: interrupted"));
  }
}

TEST_F(Failures, AFailureEndsAWaitForOutput) {
  make_long_clip();
  const int pipe = make_idle_pipe("out.y4m");
  watch.fault = Fault::submit;
  watch.calls_left = 2;
  settings.geometry.view.size = Size{1600, 1200};  // One frame overfills the pipe.
  watch.before_fault = [&] {
    for (int waiting = 0; waiting < 4096; std::this_thread::yield()) ioctl(pipe, FIONREAD, &waiting);
  };
  EXPECT_EQ(refusal<Error>("in.mp4", "out.y4m"), "injected fault");
  close(pipe);
}

TEST_F(Failures, AnInterruptionLeavesAPlayablePart) {
  make_long_clip();
  for (const std::string output : {"out.mp4", "out-%d.png"}) {
    std::stop_source interrupt;
    control.interrupt = interrupt.get_token();
    control.on_progress = [&](Progress progress) {
      if (progress.frames == 20) interrupt.request_stop();
    };
    const FileReport report = attempt("in.mp4", output);
    ASSERT_EQ(report.partial_outputs.size(), 1);
    const std::string part = report.partial_outputs[0].filename();
    EXPECT_THAT(part, HasSubstr(".partial"));
    EXPECT_EQ(probe(output == "out.mp4" ? part : part + "/out-%d.png", "stream=nb_read_frames", "v"),
              std::to_string(report.stats.frames));
    EXPECT_THAT(report.stats.frames, AllOf(testing::Ge(20), testing::Lt(40)));
  }
  EXPECT_THAT(names(), ElementsAre(HasSubstr("frames.partial"), "in.mp4", "lens.yaml", "out.partial.mp4"));
}

TEST_F(Failures, AnOutputAppearsOnlyWhenCompleteAndReplacesNothingUnasked) {
  ffmpeg(bars + "in.mp4");
  control.on_progress = [&](Progress) { EXPECT_THAT(names(), Not(testing::Contains("out.mp4"))); };
  correct("in.mp4", "out.mp4");
  control.on_progress = nullptr;
  EXPECT_THAT(names(), ElementsAre("in.mp4", "lens.yaml", "out.mp4", "out.mp4.camera.yaml"));
  EXPECT_THAT(refusal<UsageError>("in.mp4", "out.mp4"), HasSubstr("--overwrite"));

  const std::string earlier = file_content(path() / "out.mp4");
  settings.overwrite = true;
  watch.fault = Fault::wait;
  watch.calls_left = 5;
  refusal<Error>("in.mp4", "out.mp4");
  EXPECT_TRUE(file_content(path() / "out.mp4") == earlier);
}

TEST_F(Failures, NoInputIsOverwrittenUnderAnyName) {
  ffmpeg(bars + "in.mp4");
  std::filesystem::create_symlink("in.mp4", path() / "soft.mp4");
  std::filesystem::create_hard_link(path() / "in.mp4", path() / "hard.mp4");
  std::filesystem::create_hard_link(path() / "lens.yaml", path() / "out.mp4.camera.yaml");
  settings.overwrite = true;
  for (const char* output : {"in.mp4", "./in.mp4", "soft.mp4", "hard.mp4", "out.mp4"}) {
    EXPECT_THAT(refusal<UsageError>("in.mp4", output), HasSubstr("is an input")) << output;
  }
  settings.stats = path() / "in.mp4";
  EXPECT_THAT(refusal<UsageError>("in.mp4", "null"), HasSubstr("is an input"));
}

}  // namespace
}  // namespace undistort::test
