// NVDEC and NVENC.

extern "C" {
#include <libavutil/hwcontext.h>
}

#include "pipeline/ffmpeg/cuda_device.h"
#include "pipeline/ffmpeg/pixel_formats.h"
#include "pipeline/frame_warp.h"
#include "tests/pipeline/gpu_fixture.h"
#include "tests/support/frames.h"

namespace undistort::test {
namespace {

class Nvdec : public GpuFixture {
 protected:
  // Pixels, times and colour tags all show in the bytes of a lossless file.
  RunStats expect_same_as_software(const std::string& input, const std::string& codec = "utvideo") {
    settings.encode.codec = codec;
    if (probe(input, "stream=pix_fmt", "v").find("10") != std::string::npos) settings.encode.codec = "ffv1";
    const auto content = [&] {
      return probe("out.mkv", "stream=pix_fmt,color_range,color_space,chroma_location,field_order") +
             ffmpeg("-i out.mkv -copyts -c copy -f framemd5 -");
    };
    EXPECT_EQ(run_with(DecoderChoice::software, input, "out.mkv").stats.decoder, "software");
    const std::string expected = content();
    const FileReport report = run_with(DecoderChoice::automatic, input, "out.mkv");
    EXPECT_THAT(report.damage, IsEmpty());
    EXPECT_TRUE(content() == expected);
    return report.stats;
  }

  const std::string x265 = "-c:v libx265 -preset superfast -x265-params log-level=none:keyint=30:b-adapt=0:bframes=4 ";
};

struct DecoderCase {
  const char* name;
  const char* coding;
  const char* fallback = nullptr;  // What the log says, if software must take over.
};

class NvdecKinds : public Nvdec, public testing::WithParamInterface<DecoderCase> {};

TEST_P(NvdecKinds, GiveWhatSoftwareGives) {
  ffmpeg(large_bars + GetParam().coding + " in.mkv");
  const RunStats stats = expect_same_as_software("in.mkv");
  if (GetParam().fallback == nullptr) {
    EXPECT_EQ(stats.decoder, "nvdec") << log();
    EXPECT_LE(stats.uploaded_bytes, std::filesystem::file_size(path() / "in.mkv"));
    return;
  }
  EXPECT_EQ(stats.decoder, "software");
  EXPECT_THAT(log(), AllOf(HasSubstr("decoding in software"), HasSubstr(GetParam().fallback)));
  settings.decoder = DecoderChoice::hardware;
  EXPECT_THAT(refusal<UsageError>("in.mkv", "refused.mkv"), HasSubstr(GetParam().fallback));
}

INSTANTIATE_TEST_SUITE_P(
    , NvdecKinds,
    testing::Values(DecoderCase{"H264", "-bf 3 -colorspace bt709"}, DecoderCase{"H264FullRange", "-pix_fmt yuvj420p"},
                    DecoderCase{"H264Interlaced", "-flags +ildct+ilme"},
                    DecoderCase{"H264SixteenReferences", "-refs 16"},
                    DecoderCase{"H264Cropped", "-x264-params crop-rect=6,4,2,2"},
                    DecoderCase{"Hevc", "-c:v libx265 -x265-params log-level=none"},
                    DecoderCase{"HevcLossless", "-c:v libx265 -x265-params log-level=none:lossless=1"},
                    DecoderCase{"Hevc10", "-c:v libx265 -x265-params log-level=none -pix_fmt yuv420p10"},
                    DecoderCase{"Vp9", "-c:v vp9 -cpu-used 5 -s 324x242"},
                    DecoderCase{"Vp910", "-c:v vp9 -cpu-used 5 -pix_fmt yuv420p10"},
                    DecoderCase{"Chroma422", "-pix_fmt yuv422p", "yuv422p"},
                    DecoderCase{"OddSize", "-c:v vp9 -cpu-used 5 -s 321x241 -pix_fmt yuv420p10", "odd size"},
                    DecoderCase{"H264Lossless", "-qp 0", "profile"}, DecoderCase{"TooSmall", "-s 32x24", "NVDEC: "},
                    DecoderCase{"Mpeg4", "-c:v mpeg4", "mpeg4"}),
    case_name);

// Only some GPUs take these.
TEST_F(Nvdec, GivesWhatSoftwareGivesWhereTheHardwareDecides) {
  for (const char* coding : {"-c:v libaom-av1 -cpu-used 8", "-c:v libaom-av1 -cpu-used 8 -denoise-noise-level 25",
                             "-pix_fmt yuv420p10", "-frames:v 2 -preset ultrafast -s 4160x3120"}) {
    ffmpeg(large_bars + coding + " in.mkv");
    RecordProperty(coding, expect_same_as_software("in.mkv").decoder);
  }
}

TEST_F(Nvdec, SoftwareTakesOverInMidStreamAndHandsBack) {
  for (const std::string size : {"320x240", "32x24", "640x480"}) {
    ffmpeg(fmt::format("{0}-s {1} {1}.h264", large_bars, size));
    ffmpeg(fmt::format("{0}-s {1} -c:v vp9 -cpu-used 5 {1}.ivf", large_bars, size));
  }
  ffmpeg("-i concat:320x240.h264|32x24.h264|640x480.h264 -c copy in.h264");
  EXPECT_EQ(expect_same_as_software("in.h264").frames, 60);
  write("list", "file 320x240.ivf\nfile 32x24.ivf\nfile 640x480.ivf\n");
  ffmpeg("-f concat -i list -c copy in.ivf");
  EXPECT_EQ(expect_same_as_software("in.ivf").frames, 60);
}

TEST_F(Nvdec, AStreamCutAtAnOpenGroupIsNotDamaged) {
  ffmpeg("-f lavfi -i testsrc2=s=320x240:d=3 -x264-params open-gop=1:keyint=12:b-adapt=0:bframes=4 whole.mp4");
  ffmpeg("-ss 1.1 -i whole.mp4 -c copy in.mp4");
  EXPECT_EQ(expect_same_as_software("in.mp4").decoder, "nvdec");
}

TEST_F(Nvdec, SeveralSessionsGiveWhatOneGives) {
  logger().set_level(spdlog::level::debug);
  settings.geometry.view.size = Size{128, 96};
  for (const std::string& coding : {std::string("-preset veryfast -g 30 -bf 3 "), x265}) {
    ffmpeg("-f lavfi -i testsrc2=s=1920x1440:d=2.4 " + coding + "part.mp4");
    ffmpeg("-stream_loop 7 -i part.mp4 -c copy whole.mp4");
    ffmpeg("-ss 0.5 -i whole.mp4 -c copy in.mp4");
    const std::size_t logged = log().size();
    expect_same_as_software("in.mp4", "mjpeg");  // For this encoder, all sessions start at once.
    EXPECT_THAT(log().substr(logged), HasSubstr("sessions"));
  }
  logger().set_level(spdlog::level::info);
}

TEST_F(Nvdec, DamageWithinAPictureIsReported) {
  for (const std::string& coding : {std::string("-preset veryfast "), x265}) {
    ffmpeg("-f lavfi -i testsrc2=s=1280x960:d=0.3 -vf noise=alls=30:allf=t " + coding + "-crf 18 whole.mp4");
    for (const std::string& bytes : overwritings()) {
      write("in.mp4", file_content(path() / "whole.mp4"));
      overwrite_in_packet("in.mp4", 1, bytes);
      EXPECT_THAT(run_with(DecoderChoice::hardware, "in.mp4", "null").damage, ElementsAre(HasSubstr("damaged")))
          << coding << bytes.size();
    }
  }
}

TEST_F(Nvdec, OnlyCodedBytesCrossTheLinkOnTheWayToNull) {
  ffmpeg(large_bars + "in.mp4");
  const RunStats hardware = run_with(DecoderChoice::hardware, "in.mp4", "null").stats;
  EXPECT_THAT(hardware.uploaded_bytes,
              AllOf(testing::Gt(0), testing::Lt(std::filesystem::file_size(path() / "in.mp4"))));
  EXPECT_EQ(hardware.downloaded_bytes, 0);
  const RunStats software = run_with(DecoderChoice::software, "in.mp4", "null").stats;
  EXPECT_EQ(software.uploaded_bytes, 20 * 320 * 240 * 3 / 2);
  EXPECT_EQ(software.downloaded_bytes, software.uploaded_bytes);
}

using Nvenc = GpuFixture;

TEST_F(Nvenc, IsHandedTheWarpsOwnOutputInAFrameOfFfmpegsPool) {
  Undistorter engine(settings.geometry, settings.engine);
  const CudaDevice device(*engine.backend().gpu());
  const FrameRing ring;
  FormatConverter converter(ring);
  const Size size{324, 242};
  for (const AVPixelFormat pixels : {AV_PIX_FMT_YUV420P, AV_PIX_FMT_NV12, AV_PIX_FMT_P010, AV_PIX_FMT_YUV444P}) {
    const BufferPtr pool = device.frame_pool(pixels, size);
    ASSERT_NE(pool, nullptr);
    const auto warp = [&](const PictureFormat& format) {
      FramePtr source = ring.allocate(AV_PIX_FMT_YUV420P, size);
      paint_noise(view_of(*source), 1);
      FrameWarp work(std::move(source), format, size, Interpolation::cubic, engine, ring, converter);
      work.wait();
      return work.take(converter);
    };
    const FramePtr expected = warp({.pixels = pixels});
    const std::int64_t downloaded = engine.backend().gpu()->traffic.downloaded;
    const FramePtr handed = warp({.pixels = pixels, .on_device = true, .device_pool = pool.get()});
    EXPECT_EQ(engine.backend().gpu()->traffic.downloaded, downloaded);
    restore_hardware_format(*handed);
    ASSERT_EQ(handed->format, AV_PIX_FMT_CUDA);

    const FramePtr fetched = new_frame();
    ASSERT_EQ(av_hwframe_transfer_data(fetched.get(), handed.get(), 0), 0);
    EXPECT_EQ(largest_difference(view_of(*fetched), view_of(*expected)), 0) << av_get_pix_fmt_name(pixels);
  }
}

TEST_F(Nvenc, CodesWithoutADownloadOrIsRefusedBeforeAnyWork) {
  ffmpeg(large_bars + "in.mp4");
  settings.encode.codec = "h264_nvenc";
  try {
    ffmpeg(large_bars + "-c:v h264_nvenc -f null -");
  } catch (const std::runtime_error&) {
    EXPECT_THAT(refusal<UsageError>("in.mp4", "out.mp4"), HasSubstr("needs a GPU with NVENC"));
    return;
  }
  EXPECT_EQ(attempt("in.mp4", "out.mp4").stats.downloaded_bytes, 0);
  settings.encode.codec = "ffv1";
  correct("in.mp4", "exact.mkv");
  EXPECT_GT(worst_psnr("out.mp4", "exact.mkv"), 40);
}

}  // namespace
}  // namespace undistort::test
