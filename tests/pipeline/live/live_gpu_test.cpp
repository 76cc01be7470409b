#include "pipeline/live/undistort_live.h"
#include "tests/pipeline/gpu_fixture.h"

namespace undistort::test {
namespace {

using LiveOnGpu = GpuFixture;

TEST_F(LiveOnGpu, EachDecoderFeedsEveryKindOfOutputWhatAFileGets) {
  for (const auto& [coding, decoder] : {std::pair{"-c:v libx264 -bf 2", "nvdec"},
                                        {"-c:v libx265 -x265-params log-level=0 -pix_fmt yuv420p10", "nvdec"},
                                        {"-c:v mjpeg -pix_fmt yuvj422p", "nvjpeg"},
                                        {"-c:v rawvideo -pix_fmt nv12", "software"}}) {
    ffmpeg(large_bars + coding + " in.nut");
    correct("in.nut", "expected.y4m");
    LiveSettings live{settings};
    live.source = path() / "in.nut";
    live.outputs = {path() / "out.y4m", path() / "out.mkv", path() / "out.mjpeg"};
    if (std::string_view(coding).ends_with("p10")) live.outputs.pop_back();
    const LiveReport report = undistort_live(live);
    EXPECT_EQ(report.stats.backend, "cuda");
    EXPECT_EQ(report.stats.decoder, decoder);
    EXPECT_EQ(report.drops.total(), 0) << report.drops.text();
    EXPECT_TRUE(pixels("out.y4m") == pixels("expected.y4m")) << coding;
    for (const std::filesystem::path output : live.outputs) {
      EXPECT_EQ(probe(output.filename(), "stream=nb_read_frames"), "20") << coding << output;
      EXPECT_GT(worst_psnr(output.filename(), "expected.y4m"), 37) << coding << output;
    }
  }
}

TEST_F(LiveOnGpu, ACalibrationIsSwappedWhileFramesAreOnTheDevice) {
  ffmpeg("-f lavfi -i smptebars=s=320x240:r=25:d=40 -preset ultrafast -tune zerolatency in.mp4");
  LiveSettings live{settings};
  live.source = path() / "in.mp4";
  live.outputs = {path() / "out.y4m"};
  std::once_flag once;
  std::stop_source stop;
  std::optional<std::int64_t> frames_at_reload;
  const auto swap_lens = [&](const LiveReport& report, double /*fps*/) {
    if (report.stats.frames > 0) std::call_once(once, [&] { write_lens("lens.yaml", -0.1); });
    if (report.reloads > 0 && !frames_at_reload) frames_at_reload = report.stats.frames;
    if (frames_at_reload && report.outputs[0].stats.frames > *frames_at_reload + 1) stop.request_stop();
  };
  EXPECT_EQ(undistort_live(live, {.stop = stop.get_token(), .on_status = swap_lens}).reloads, 1);
  correct("in.mp4", "expected.y4m");
  const std::string recorded = pixels("out.y4m");
  const std::string expected = pixels("expected.y4m");
  const std::size_t frame = expected.size() / 1000;
  EXPECT_FALSE(recorded.starts_with(expected.substr(0, frame)));
  EXPECT_TRUE(recorded.ends_with(expected.substr(recorded.size() - frame, frame)));
}

}  // namespace
}  // namespace undistort::test
