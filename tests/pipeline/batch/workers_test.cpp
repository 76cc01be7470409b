#include <sys/mman.h>
#include <sys/resource.h>

#include "pipeline/batch/batch_log.h"
#include "pipeline/batch/declared_size.h"
#include "pipeline/batch/undistort_batch.h"
#include "pipeline/engine.h"
#include "tests/pipeline/file_fixture.h"
#include "tests/support/backends.h"
#include "tests/support/eventually.h"
#include "warp/gpu.h"
#include "warp/plan.h"

namespace undistort::test {
namespace {

// Passes everything on to a real backend, but lets a test meddle with each frame first.
class MeddledBackend : public Backend {
 public:
  using Meddle = std::function<void(ConstFrameView&)>;
  MeddledBackend(std::unique_ptr<Backend> real, Meddle meddle, Gpu* gpu = nullptr)
      : real_(std::move(real)), meddle_(std::move(meddle)), gpu_(gpu != nullptr ? gpu : real_->gpu()) {}

  std::string name() const override { return real_->name(); }
  std::string device() const override { return real_->device(); }
  Buffer allocate(std::size_t bytes) override { return real_->allocate(bytes); }
  std::unique_ptr<Warp> prepare(std::shared_ptr<const WarpPlan> plan) override {
    if (on_prepare) on_prepare();
    return std::make_unique<MeddledWarp>(real_->prepare(std::move(plan)), meddle_, real_->gpu() != nullptr);
  }
  Gpu* gpu() const override { return gpu_; }

  std::function<void()> on_prepare;

 private:
  struct MeddledWarp : Warp {
    MeddledWarp(std::unique_ptr<Warp> given, const Meddle& given_meddle, bool on_gpu)
        : real(std::move(given)), meddle(given_meddle), is_on_gpu(on_gpu) {}
    std::unique_ptr<Job> submit(const ConstFrameView& source, const FrameView& output) override {
      ConstFrameView meddled = source;
      meddle(meddled);
      FrameView target = output;
      if (!is_on_gpu) meddled.memory = target.memory = Memory::host;  // As the stand-in GPU's memory is.
      return real->submit(meddled, target);
    }
    std::unique_ptr<Warp> real;
    const Meddle& meddle;
    bool is_on_gpu;
  };

  std::unique_ptr<Backend> real_;
  Meddle meddle_;
  Gpu* gpu_;
};

// Lives in memory that the workers share with the test.
struct WorkerCounts {
  std::atomic<int> starts, maps, at_once, most_at_once, decoded, encoded;
  std::atomic<bool> is_hanging;
  std::atomic<double> time;
};

// A GPU whose JPEG codec only counts, and which can be lost.
struct CountingGpu : Gpu, JpegCodec {
  Buffer allocate(std::size_t bytes) override { return allocate_host(bytes); }
  std::size_t free_bytes() override { return is_lost ? throw Error("the GPU is lost") : 0; }
  Buffer pin(void* /*data*/, std::size_t /*bytes*/) override { return nullptr; }
  std::unique_ptr<Job> mark(void* /*stream*/) override { return nullptr; }
  int video_engines() override { return 0; }
  std::unique_ptr<CodecLane> open_lane() override { return nullptr; }
  JpegCodec* jpeg() override { return this; }
  bool decode(std::string_view /*file*/, const FrameView& /*frame*/) override { return ++counts->decoded > 0; }
  std::string encode(const ConstFrameView& /*frame*/, int /*quality*/) override { return ++counts->encoded, file; }

  WorkerCounts* counts = nullptr;
  std::string file;
  std::atomic<bool> is_lost = false;
};

class BatchWorkers : public FileFixture {
 protected:
  // Twelve pictures, and in their midst one of another size, by which a test knows it.
  BatchWorkers() {
    std::filesystem::create_directory(path() / "in");
    ffmpeg("-f lavfi -i testsrc2=s=160x120 -frames:v 12 in/%02d.jpg -frames:v 1 -s 320x240 in/05-odd.jpg");
    batch = {.groups = {{.settings = settings, .inputs = {path() / "in"}}},
             .output = path() / "out",
             .engine = {.backend = BackendChoice::cpu},
             .jobs = 4};
  }
  ~BatchWorkers() override { munmap(&counts, sizeof counts); }

  static bool is_odd(const ConstFrameView& frame) { return frame.format.size.width == 320; }

  BatchReport run_meddled(const MeddledBackend::Meddle& meddle, Gpu* gpu = nullptr) {
    const auto backend = [&](const EngineSettings& engine) {
      const rlimit no_core_file{};
      setrlimit(RLIMIT_CORE, &no_core_file);
      ++counts.starts;
      counts.is_hanging = false;
      auto meddled = std::make_unique<MeddledBackend>(make_backend(engine), meddle, gpu);
      meddled->on_prepare = [this] { ++counts.maps; };
      return meddled;
    };
    // It stands still, unless a file hangs or a test moves it.
    const Clock clock = [this] { return counts.is_hanging ? counts.time += 1 : counts.time.load(); };
    plan = plan_batch(batch);
    return undistort_batch(
        plan, batch,
        {.on_progress = [this](BatchProgress now) { progress = now; }, .backend = backend, .clock = clock});
  }

  std::vector<std::string> unfinished() const {
    std::vector<std::string> lines;
    for (const BatchFile& file : plan.files) {
      const bool is_done = file.outcome.status == FileStatus::done;
      EXPECT_EQ(std::filesystem::exists(batch.output / file.name), is_done) << file.name;
      if (!is_done) lines.push_back(file.outcome.message);
    }
    return lines;
  }

  // Of the frames that are at least so wide. The first wait until there are `company` of them.
  int most_at_once(int company, int width = 0) {
    counts.most_at_once = 0;
    batch.redo = true;
    run_meddled([&](ConstFrameView& frame) {
      if (frame.format.size.width < width) return;
      const int now = ++counts.at_once;
      for (int most = 0; now > most && !counts.most_at_once.compare_exchange_weak(most, now);) continue;
      eventually([&] { return counts.most_at_once >= company; });
      pause_for(0.02);  // Gives any that should not run a chance to.
      --counts.at_once;
    });
    return counts.most_at_once;
  }

  WorkerCounts& counts = *new (
      mmap(nullptr, sizeof(WorkerCounts), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)) WorkerCounts();
  BatchSettings batch;
  BatchPlan plan;
  BatchProgress progress;
};

TEST_F(BatchWorkers, OneBackendAndOneMapForEachSizeServeAllFiles) {
  EXPECT_EQ(run_meddled([](ConstFrameView&) {}).stats.frames, 13);
  EXPECT_THAT(unfinished(), IsEmpty());
  EXPECT_EQ(counts.starts, 1);
  EXPECT_EQ(counts.maps, 2);
  EXPECT_EQ(progress.files, 13);
  EXPECT_DOUBLE_EQ(progress.share, 1);
}

TEST_F(BatchWorkers, TheMemoryBudgetLimitsTheFilesAtOnce) {
  EXPECT_EQ(most_at_once(4), 4);
  batch.memory = 1;
  batch.workers = 2;
  EXPECT_EQ(most_at_once(1), 1);
  EXPECT_THAT(unfinished(), IsEmpty());
}

TEST_F(BatchWorkers, TheMemoryBudgetHoldsForFramesThatAreLargerThanExpected) {
  // First of all, and again after small ones. At 8 bytes a pixel, two are over the budget.
  ffmpeg("-f lavfi -i color=s=800x600 -frames:v 4 in/00-%d.jpg -frames:v 4 in/13-%d.jpg");
  batch.memory = 7'000'000;
  EXPECT_EQ(most_at_once(1, 800), 1);
  EXPECT_THAT(unfinished(), IsEmpty());
}

TEST_F(BatchWorkers, TheSizeOfFramesIsKnownBeforeTheyAreDecoded) {
  const std::vector<std::string> types = split("jpg png tiff bmp ppm webp exr dpx mp4 mkv y4m ts h264 mjpeg");
  std::string outputs;
  for (const std::string& type : types) outputs += " -frames:v 1 sized." + type;
  ffmpeg("-f lavfi -i testsrc2=s=320x240" + outputs);
  for (const std::string& type : types) {
    const std::string name = "sized." + type;
    EXPECT_EQ(declared_pixels(path() / name, media_kind_of_name(name)), 320 * 240) << type;
    EXPECT_EQ(declared_pixels(write(name, "text"), media_kind_of_name(name)), 0) << type;
  }
  using namespace std::string_view_literals;
  const std::string_view tile_and_picture =
      "\0\0\0\x0c"
      "ftypheic"
      "\0\0\0\x14ispe\0\0\0\0\0\0\2\0\0\0\2\0"
      "\0\0\0\x14ispe\0\0\0\0\0\0\x10\0\0\0\x0c\0"sv;
  EXPECT_EQ(declared_pixels(write("sized.heic", tile_and_picture), MediaKind::still), 4096 * 3072);
}

TEST_F(BatchWorkers, OnlyWarningsThatTheReportLacksAllReachTheLog) {
  BatchLog batch_log;
  for (int file = 0; file < 1000; ++file) {
    const std::string omission = fmt::format("{}.jpg: its depth map is left out", file);
    batch_log.relay(spdlog::level::warn, omission);
    if (file == 500) batch_log.relay(spdlog::level::warn, "something else");
    batch_log.leave_to_report({omission});
  }
  batch_log.finish();
  EXPECT_EQ(occurrences(log(), "depth map"), 20);
  EXPECT_THAT(log(), AllOf(HasSubstr("something else"), HasSubstr("is in the report")));
}

TEST_F(BatchWorkers, AFileThatCrashesItsWorkerCostsOnlyItself) {
  run_meddled([](ConstFrameView& frame) {
    if (is_odd(frame)) std::abort();
  });
  EXPECT_THAT(unfinished(), ElementsAre(AllOf(HasSubstr("05-odd.jpg"), HasSubstr("Aborted"))));
  EXPECT_THAT(log(), HasSubstr("one at a time"));
}

TEST_F(BatchWorkers, AFileThatHangsCostsOnlyItself) {
  batch.timeout = 1;
  run_meddled([this](ConstFrameView& frame) {
    if (!is_odd(frame)) return;
    counts.is_hanging = true;
    pause_for(3600);
  });
  EXPECT_THAT(unfinished(), ElementsAre(AllOf(HasSubstr("05-odd.jpg"), HasSubstr("no frame for 1 s"))));
}

TEST_F(BatchWorkers, ASlowFileIsLeftToFinish) {
  ffmpeg("-f lavfi -i testsrc2=s=80x60 -frames:v 200 slow.y4m");
  batch.groups[0].inputs = {path() / "slow.y4m"};
  batch.timeout = 5;
  run_meddled([this](ConstFrameView&) { counts.time += 0.15; });
  EXPECT_THAT(unfinished(), IsEmpty());
  EXPECT_EQ(counts.starts, 1);
}

TEST_F(BatchWorkers, AFileThatRunsOutOfMemoryAmongOthersSucceedsAlone) {
  run_meddled([this](ConstFrameView& frame) {
    if (is_odd(frame) && counts.starts == 1) throw std::bad_alloc();
  });
  EXPECT_THAT(unfinished(), IsEmpty());
  EXPECT_EQ(counts.starts, 2);
}

TEST_F(BatchWorkers, AFileThatFindsTheGpuFullIsTriedAgainAlone) {
  run_meddled([this](ConstFrameView& frame) {
    if (is_odd(frame) && counts.starts == 1) throw GpuMemoryFull("no room");
  });
  EXPECT_THAT(unfinished(), IsEmpty());
  EXPECT_EQ(counts.starts, 2);
}

TEST_F(BatchWorkers, AWorkerThatCannotStartEndsTheRunOnlyIfItIsTheLast) {
  batch.workers = 2;
  const auto backend = [this](const EngineSettings& engine) {
    return ++counts.starts > 1 ? throw Error("no GPU is free") : make_backend(engine);
  };
  plan = plan_batch(batch);
  undistort_batch(plan, batch, {.backend = backend});
  EXPECT_THAT(unfinished(), IsEmpty());
  batch.redo = true;
  plan = plan_batch(batch);
  EXPECT_THAT([&] { undistort_batch(plan, batch, {.backend = backend}); },
              testing::ThrowsMessage<Error>(HasSubstr("no GPU is free")));
}

TEST_F(BatchWorkers, EachJpegGoesThroughTheGpusCodecOnce) {
  CountingGpu gpu;
  gpu.counts = &counts;
  gpu.file = file_content(path() / "in/01.jpg");
  const RunStats stats = run_meddled([](ConstFrameView&) {}, &gpu).stats;
  EXPECT_EQ(stats.decoder + " " + stats.encoder, "nvjpeg nvjpeg");
  EXPECT_EQ(counts.decoded, 13);
  EXPECT_EQ(counts.encoded, 13);
}

TEST_F(BatchWorkers, ALostGpuFailsOnlyTheFileThatLostIt) {
  CountingGpu gpu;
  gpu.counts = &counts;
  gpu.file = file_content(path() / "in/01.jpg");
  const auto lose = [&](ConstFrameView& frame) {
    if (is_odd(frame)) gpu.is_lost = true;
    if (gpu.is_lost) throw Error("an illegal access");
  };
  run_meddled(lose, &gpu);
  EXPECT_THAT(unfinished(), ElementsAre(AllOf(HasSubstr("05-odd.jpg"), HasSubstr("an illegal access"))));
}

// The batch runs in a new process, since this one has used CUDA.
TEST_F(BatchWorkers, AnIllegalAccessOnTheGpuFailsOnlyItsFile) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  if (!testing::internal::InDeathTestChild()) {
    SKIP_WITHOUT_GPU();
  }
  const auto run = [this] {
    batch.engine.backend = BackendChoice::cuda;
    run_meddled([](ConstFrameView& frame) {
      if (!is_odd(frame)) return;
      frame.memory = Memory::device;
      frame.planes[0].data = reinterpret_cast<const std::uint8_t*>(std::uintptr_t{4096});  // NOLINT(performance-*)
    });
    const std::vector<std::string> lines = unfinished();
    std::cerr << log() << lines.size() << " failed: " << (lines.empty() ? "" : lines[0]);
    std::filesystem::remove_all(path());
    _exit(0);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "1 failed: .*05-odd.jpg: it ends the worker.*illegal memory access");
}

}  // namespace
}  // namespace undistort::test
