#include "pipeline/backend_start.h"

#include "pipeline/engine.h"
#include "tests/pipeline/file_fixture.h"

namespace undistort::test {
namespace {

class BackendStarts : public FileFixture {
 protected:
  BackendStarts() {
    settings.engine.threads = 1;
    control.backend = [this](const EngineSettings& engine) {
      asked = engine;
      return make_backend({.backend = BackendChoice::cpu});
    };
  }

  EngineSettings asked;
};

TEST_F(BackendStarts, OnlyALongJobAsksForTheGpu) {
  ffmpeg("-f lavfi -i color=s=640x480:d=16 -preset ultrafast in.mp4");
  settings.geometry.view.size = Size{16, 12};
  correct("in.mp4", "null");
  EXPECT_EQ(asked.expected_pixels, 640.0 * 480 * 400);
  EXPECT_FALSE(is_too_short_for_gpu(asked));
  settings.selection.duration = 1;
  correct("in.mp4", "null");
  EXPECT_TRUE(is_too_short_for_gpu(asked));
}

TEST_F(BackendStarts, SequencesCountTheirFilesAndBareStreamsHaveNoKnownEnd) {
  ffmpeg(bars + "%d.png");
  correct("%d.png", "null");
  EXPECT_EQ(asked.expected_pixels, 160.0 * 120 * 10);
  ffmpeg(bars + "in.h264");
  correct("in.h264", "null");
  EXPECT_FALSE(is_too_short_for_gpu(asked));
}

TEST_F(BackendStarts, AChosenGpuStartsBeforeAnythingIsKnown) {
  std::promise<void> started;
  const BackendStart start([&](const EngineSettings&) { return started.set_value(), nullptr; },
                           {.backend = BackendChoice::cuda});
  EXPECT_EQ(started.get_future().wait_for(std::chrono::seconds(30)), std::future_status::ready);
}

TEST_F(BackendStarts, HardwareDecodingFailsRatherThanFallBack) {
  ffmpeg(bars + "in.mp4");
  settings.decoder = DecoderChoice::hardware;
  EXPECT_THAT(refusal<UsageError>("in.mp4", "out.mp4"), HasSubstr("cannot be decoded in hardware"));
  EXPECT_EQ(asked.backend, BackendChoice::cuda);
  settings.engine.backend = BackendChoice::cpu;
  EXPECT_THAT(refusal<UsageError>("in.mp4", "out.mp4"), HasSubstr("--backend cpu"));
}

TEST(RunStats, NameWhatTookLongest) {
  RunStats stats{.frames = 100, .startup_seconds = 0.5, .stage_ms = {.capture = 2, .kernel = 1, .encode = 6}};
  EXPECT_EQ(stats.limited_by(), "encode");
  stats.stage_ms.download = 7;
  EXPECT_EQ(stats.limited_by(), "download");
  stats.frames = 10;
  EXPECT_EQ(stats.limited_by(), "startup");
}

}  // namespace
}  // namespace undistort::test
