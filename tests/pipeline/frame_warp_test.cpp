#include "pipeline/frame_warp.h"

extern "C" {
#include <libswscale/swscale.h>
}

#include <random>

#include "pipeline/ffmpeg/pixel_formats.h"
#include "tests/pipeline/file_fixture.h"

namespace undistort::test {
namespace {

using FrameWarps = FileFixture;

// Calls visit(component, y, width) for each row of samples.
template <class Visit>
void for_each_row(const AVFrame& frame, Visit visit) {
  const AVPixFmtDescriptor& about = *av_pix_fmt_desc_get(pixel_format_of(frame));
  for (int c = 0; c < about.nb_components; ++c) {
    const bool is_chroma = c == 1 || c == 2;
    for (int y = 0; y < AV_CEIL_RSHIFT(frame.height, is_chroma ? about.log2_chroma_h : 0); ++y) {
      visit(c, y, AV_CEIL_RSHIFT(frame.width, is_chroma ? about.log2_chroma_w : 0));
    }
  }
}

std::vector<std::uint32_t> samples_of(const AVFrame& frame) {
  std::vector<std::uint32_t> samples;
  for_each_row(frame, [&](int c, int y, int width) {
    samples.resize(samples.size() + width);
    av_read_image_line2(&samples[samples.size() - width], const_cast<const std::uint8_t**>(frame.data), frame.linesize,
                        av_pix_fmt_desc_get(pixel_format_of(frame)), 0, y, c, width, 0, sizeof(std::uint32_t));
  });
  return samples;
}

TEST_F(FrameWarps, AnIdentityWarpReturnsEveryIntegerFormatsSamples) {
  Undistorter engine(settings.geometry);
  const FrameRing ring;
  FormatConverter converter(ring);
  std::minstd_rand random(1);
  int tested = 0;
  for (const AVPixFmtDescriptor* about = nullptr; (about = av_pix_fmt_desc_next(about)) != nullptr;) {
    const AVPixelFormat format = av_pix_fmt_desc_get_id(about);
    const AVPixelFormat swapped = av_pix_fmt_swap_endianness(format);
    const bool is_native =
        native_layout(format) != nullptr || (swapped != AV_PIX_FMT_NONE && native_layout(swapped) != nullptr);
    const bool is_converted = is_named(about->name, "yuv411p,yuv410p,rgb565le,rgb555le");
    if (!(is_native || is_converted) || has_flag(format, AV_PIX_FMT_FLAG_FLOAT)) continue;

    FramePtr source = ring.allocate(format, clip_size);
    for_each_row(*source, [&](int c, int y, int width) {
      std::vector<std::uint32_t> row(width);
      for (std::uint32_t& sample : row) sample = random() % (1U << about->comp[c].depth);
      av_write_image_line2(row.data(), source->data, source->linesize, about, 0, y, c, width, sizeof(std::uint32_t));
    });
    const std::vector<std::uint32_t> expected = samples_of(*source);
    const PictureFormat kept =
        picture_format(*source, format_to_keep(*source, Interpolation::cubic), ColorRules::tagged);
    FrameWarp warp(std::move(source), kept, clip_size, Interpolation::cubic, engine, ring, converter);
    warp.wait();
    const FramePtr output = warp.take(converter);
    EXPECT_EQ(output->format, format) << about->name;
    EXPECT_TRUE(samples_of(*output) == expected) << about->name;
    ++tested;
  }
  EXPECT_GT(tested, 120);
}

TEST_F(FrameWarps, EveryOtherFormatIsWarpedInOneThatHoldsAllItDoes) {
  for (const AVPixFmtDescriptor* about = nullptr; (about = av_pix_fmt_desc_next(about)) != nullptr;) {
    const AVPixelFormat format = av_pix_fmt_desc_get_id(about);
    const bool has_wide_integers = about->comp[0].depth > 16 && !has_flag(format, AV_PIX_FMT_FLAG_FLOAT);
    if (sws_isSupportedInput(format) == 0 || has_wide_integers) continue;
    EXPECT_NE(native_layout(working_format(format)), nullptr) << about->name;
    EXPECT_EQ(format_loss(format, working_format(format)), "") << about->name;
  }
}

TEST_F(FrameWarps, FillIsTheBlackOfEachRange) {
  use_lens_with_fill();
  const auto corner = [&](const std::string& name, const std::string& arguments, std::size_t bytes) {
    ffmpeg("-f lavfi -i color=white:s=160x120:d=0.04 " + arguments + " " + name);
    correct(name, "out-" + name);
    return pixels("out-" + name).substr(0, bytes);
  };
  EXPECT_EQ(corner("limited.y4m", "", 1), "\x10");
  EXPECT_EQ(corner("full.y4m", "-pix_fmt yuvj422p", 1), std::string(1, '\0'));
  EXPECT_EQ(corner("deep.mkv", "-c:v ffv1 -pix_fmt yuv420p10le", 2), std::string("\x40\0", 2));
}

TEST_F(FrameWarps, FieldsAreNeverBlended) {
  write_lens("lens.yaml", -0.3);
  ffmpeg("-f lavfi -i color=s=160x120:d=0.04,format=yuv420p,geq=lum=50+150*mod(Y\\,2):cb=128:cr=128 in.y4m");
  patch("in.y4m", " Ip ", " It ");
  correct("in.y4m", "out.y4m");
  const std::string luma = pixels("out.y4m");
  for (int y = 0; y < clip_size.height; ++y) {
    ASSERT_EQ(luma.substr(y * clip_size.width, clip_size.width), std::string(clip_size.width, y % 2 == 0 ? 50 : '\xc8'))
        << y;
  }
  EXPECT_THAT(file_content(path() / "out.y4m").substr(0, 60), HasSubstr(" It "));
}

TEST_F(FrameWarps, APaletteGivesColoursOrExactLabels) {
  use_lens_with_fill();
  ffmpeg(bars + "-frames:v 1 -pix_fmt pal8 in.png");
  ffmpeg("-i in.png -pix_fmt rgb24 colours.png");
  for (const Interpolation interpolation : {Interpolation::cubic, Interpolation::nearest}) {
    settings.engine.sampling.interpolation = interpolation;
    settings.overwrite = true;
    correct("in.png", "out.png");
    correct("colours.png", "expected.png");
    EXPECT_TRUE(pixels("out.png", "rgb24") == pixels("expected.png"));
    EXPECT_EQ(probe("out.png", "stream=pix_fmt"), interpolation == Interpolation::nearest ? "pal8" : "rgb24");
  }
}

TEST_F(FrameWarps, ASizeChangeGetsANewMap) {
  write_lens("lens.yaml", -0.3);
  const std::string smooth =
      "-f lavfi -i color=s=160x120:d=0.2,format=yuv420p,geq=lum=128+90*sin(X/9)*cos(Y/9):cb=128:cr=128 -c:v libx264 "
      "-crf 8 ";
  ffmpeg(smooth + "large.ts");
  ffmpeg(smooth + "-s 80x60 small.ts");
  write("in.ts", file_content(path() / "large.ts") + file_content(path() / "small.ts"));
  attempt("in.ts", "out.y4m");
  ffmpeg("-i out.y4m -vf trim=start_frame=5 second.y4m");
  EXPECT_EQ(probe("second.y4m", "stream=width,height,nb_read_frames"), "160 120 5");
  EXPECT_GE(worst_psnr("second.y4m", "out.y4m"), 35);  // Half the resolution of the same smooth picture.
}

TEST_F(FrameWarps, ACalibrationOfTheShownFrameIsTurned) {
  ffmpeg(bars + "in.mp4");
  write_lens("lens.yaml", 0, {120, 160});
  EXPECT_THAT(refusal<UsageError>("in.mp4", "out.mp4"), HasSubstr("--aspect-change"));
  turn_clockwise("in.mp4");
  correct("in.mp4", "out.mp4");
  EXPECT_THAT(log(), HasSubstr("turn"));
  EXPECT_GE(worst_psnr("out.mp4", "in.mp4"), 40);
}

}  // namespace
}  // namespace undistort::test
