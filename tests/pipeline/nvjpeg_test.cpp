#include "tests/pipeline/gpu_fixture.h"
#include "warp/gpu.h"

namespace undistort::test {
namespace {

class Nvjpeg : public GpuFixture {
 protected:
  void SetUp() override {
    GpuFixture::SetUp();
    if (!IsSkipped() && !HasFailure() && gpu_backend()->gpu()->jpeg() == nullptr) GTEST_SKIP() << "no nvJPEG";
  }

  // Of the worst plane's worst frame.
  double worst_plane_psnr(const std::string& file, const std::string& reference) const {
    double worst = INFINITY;
    for (const std::string& word :
         split(ffmpeg(fmt::format("-i {} -i {} -lavfi psnr=f=- -f null -", file, reference)))) {
      if (word.starts_with("psnr_")) worst = std::min(worst, std::stod(word.substr(word.find(':') + 1)));
    }
    return worst;
  }

  const std::string described = "stream=pix_fmt,color_range,color_space,sample_aspect_ratio,nb_read_frames:frame=pts";
};

struct JpegCase {
  const char* name;
  const char* coding;
};

class NvjpegKinds : public Nvjpeg, public testing::WithParamInterface<JpegCase> {};

TEST_P(NvjpegKinds, DecodeAsSoftwareDoes) {
  ffmpeg(noisy_bars + "-c:v mjpeg -q:v 3 " + GetParam().coding + " in.avi");
  settings.encode.codec = "ffv1";
  run_with(DecoderChoice::software, "in.avi", "software.mkv");
  const FileReport report = run_with(DecoderChoice::automatic, "in.avi", "hardware.mkv");
  EXPECT_THAT(report.damage, IsEmpty());
  EXPECT_EQ(report.stats.decoder, "nvjpeg") << log();
  EXPECT_LT(report.stats.uploaded_bytes, std::filesystem::file_size(path() / "in.avi"));
  EXPECT_GT(worst_plane_psnr("hardware.mkv", "software.mkv"), 50);
  EXPECT_EQ(probe("hardware.mkv", described), probe("software.mkv", described));
}

TEST_P(NvjpegKinds, EncodeAboutAsWellAsSoftware) {
  ffmpeg(noisy_bars + "-c:v mjpeg -q:v 3 " + GetParam().coding + " in.avi");
  const RunStats stats = attempt("in.avi", "hardware.mkv").stats;
  EXPECT_EQ(stats.encoder, "nvjpeg");
  EXPECT_LT(stats.downloaded_bytes, std::filesystem::file_size(path() / "hardware.mkv"));
  settings.engine.backend = BackendChoice::cpu;
  correct("in.avi", "software.mkv");
  EXPECT_EQ(probe("hardware.mkv", described), probe("software.mkv", described));
  settings.encode.codec = "ffv1";
  correct("in.avi", "exact.mkv");
  EXPECT_GT(worst_psnr("hardware.mkv", "exact.mkv"), worst_psnr("software.mkv", "exact.mkv") - 3);
  EXPECT_GT(worst_plane_psnr("hardware.mkv", "exact.mkv"), 30);
}

INSTANTIATE_TEST_SUITE_P(, NvjpegKinds,
                         testing::Values(JpegCase{"Chroma420", "-pix_fmt yuvj420p"},
                                         JpegCase{"Chroma422", "-pix_fmt yuvj422p"},
                                         JpegCase{"Chroma444", "-pix_fmt yuvj444p"},
                                         JpegCase{"OddSizeAndAspect", "-s 323x243 -aspect 2"},
                                         JpegCase{"Tiny", "-s 16x12"}),
                         case_name);

TEST_F(Nvjpeg, DecodesAWebcamsFramesWithoutHuffmanTables) {
  ffmpeg(noisy_bars + "-c:v mjpeg -huffman default -q:v 3 -pix_fmt yuvj422p whole.mjpeg");
  std::string frames = file_content(path() / "whole.mjpeg");
  const std::string_view tables = "\xff\xc4\x01\xa2";
  for (std::size_t at = frames.find(tables); at != frames.npos; at = frames.find(tables, at)) frames.erase(at, 0x1a4);
  write("in.mjpeg", frames);
  settings.encode.codec = "ffv1";
  run_with(DecoderChoice::software, "whole.mjpeg", "software.mkv");
  EXPECT_EQ(run_with(DecoderChoice::automatic, "in.mjpeg", "hardware.mkv").stats.decoder, "nvjpeg");
  EXPECT_GT(worst_plane_psnr("hardware.mkv", "software.mkv"), 50);
}

TEST_F(Nvjpeg, SequencesGoBothWaysWithTheirRangeAndMatrixConverted) {
  for (const std::string format : {"yuv420p", "gray"}) {
    ffmpeg(fmt::format("{}-vf scale=out_color_matrix=bt709 -colorspace bt709 -c:v ffv1 -pix_fmt {} in.mkv", large_bars,
                       format));
    settings.engine.backend = BackendChoice::cpu;
    EXPECT_EQ(attempt("in.mkv", "cpu/%d.jpg").stats.encoder, "libjpeg-turbo");
    correct("cpu/%d.jpg", "cpu/%d.png");
    settings.engine.backend = BackendChoice::cuda;
    EXPECT_EQ(attempt("in.mkv", "gpu/%d.jpg").stats.encoder, "nvjpeg");
    EXPECT_GT(worst_plane_psnr("gpu/%d.jpg", "cpu/%d.jpg"), 42) << format;
    EXPECT_EQ(attempt("cpu/%d.jpg", "gpu/%d.png").stats.decoder, "nvjpeg") << log();
    EXPECT_GT(worst_plane_psnr("gpu/%d.png", "cpu/%d.png"), 50) << format;
  }
}

TEST_F(Nvjpeg, DamageIsReportedAsBySoftware) {
  for (const std::string& bytes : overwritings()) {
    ffmpeg(noisy_bars + "-c:v mjpeg -q:v 2 in.mov");
    overwrite_in_packet("in.mov", 11, bytes);
    EXPECT_EQ(run_with(DecoderChoice::hardware, "in.mov", "null").damage,
              run_with(DecoderChoice::software, "in.mov", "null").damage);
  }
}

}  // namespace
}  // namespace undistort::test
