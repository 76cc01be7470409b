#include "pipeline/stills/heif_items.h"
#include "pipeline/stills/still_metadata.h"
#include "tests/pipeline/file_fixture.h"

namespace undistort::test {
namespace {

class Heifs : public FileFixture {
 protected:
  Heifs() { settings.overwrite = true; }

  // Smooth colours, so that the way in which chroma is enlarged does not matter.
  void make_png(const std::string& name, const std::string& format = "rgb24",
                const std::string& size = "160x120") const {
    ffmpeg(
        fmt::format("-f lavfi -i color=s=320x240,format=gbrap16le,geq=r=200*X:g=250*Y:b=60000-150*X:a=9000+200*Y "
                    "-frames:v 1 -s {} -pix_fmt {} {}",
                    size, format, name));
  }
  std::string tags(const std::string& names, const std::string& file) const {
    return tool("exiftool -n -T " + names + " " + file);
  }
};

class HeifTypes : public Heifs, public testing::WithParamInterface<std::string> {
 protected:
  const std::string input = "in." + GetParam();
  const std::string output = "out." + GetParam();
};

TEST_P(HeifTypes, KeepTheirPictureChromaAndDepth) {
  for (const std::string format : {"rgb24", "rgb48be"}) {
    make_png("in.png", format);
    tool("heif-enc -q 95 in.png -o in.heic");
    correct("in.heic", output);
    tool(fmt::format("heif-convert --quiet {} out.png", output));
    EXPECT_GE(worst_psnr("out.png", "in.png"), 38) << format;
    EXPECT_THAT(tool("heif-info -d " + output),
                testing::ContainsRegex(format == "rgb24" ? "channel: 8,8,8" : "channel: 1[02],"));
    EXPECT_EQ(HeifItems(file_content(path() / output)).chroma_format(), 1);
  }
}

TEST_P(HeifTypes, LosslessStaysSoWithItsAlpha) {
  make_png("in.png", "rgba");
  settings.engine.sampling.interpolation = Interpolation::nearest;
  settings.encode.pixel_format = "gbrap";
  correct("in.png", input);
  settings.encode.pixel_format = "";
  correct(input, output);
  correct(output, "out.png");
  EXPECT_TRUE(pixels("out.png", "rgba") == pixels("in.png", "rgba"));
}

TEST_P(HeifTypes, TurnsAndMirrorsAreFlagsThatOthersReadAlike) {
  constexpr std::array filters{"null",
                               "hflip",
                               "hflip,vflip",
                               "vflip",
                               "transpose=cclock_flip",
                               "transpose=clock",
                               "transpose=clock_flip",
                               "transpose=cclock"};
  make_png("in.png", "rgba");
  for (const int value : {2, 4, 6, 7}) {
    tool(fmt::format("exiftool -q -overwrite_original -n -Orientation={} in.png", value));
    correct("in.png", output);
    tool(fmt::format("heif-convert --quiet {} shown.png", output));
    ffmpeg(fmt::format("-noautorotate -i in.png -vf {} turned.png", filters.at(value - 1)));
    EXPECT_GE(worst_psnr("shown.png", "turned.png"), 38) << value;
    EXPECT_THAT(tool("heif-info " + output), HasSubstr(value > 4 ? "image: 120x160" : "image: 160x120"));
    correct(output, "back.png");
    EXPECT_EQ(tags("-Orientation -ImageSize", "back.png"), fmt::format("{}\t160 120\n", value));
  }
}

TEST_P(HeifTypes, CutsAndZerosAreReported) {
  ffmpeg(bars + "-frames:v 1 -vf noise=alls=40 -pix_fmt rgb24 in.png");
  tool("heif-enc in.png -o " + input);
  const std::string file = file_content(path() / input);
  for (const std::size_t lost : {std::size_t{12}, file.size() / 2}) {
    for (const std::size_t zeros : {std::size_t{0}, lost}) {
      const std::string bad = file.substr(0, file.size() - lost).append(zeros, '\0');
      EXPECT_NE(survey_still(AV_CODEC_ID_HEVC, bad).flaw, "") << lost << " " << zeros;
    }
  }
  write(input, file.substr(0, file.size() / 2));
  EXPECT_THAT(refusal<Error>(input, "out.png"), HasSubstr(input + ": cannot decode"));
}

INSTANTIATE_TEST_SUITE_P(, HeifTypes, testing::Values("heic", "avif"), [](const auto& type) { return type.param; });

TEST_F(Heifs, AnOddSizeAndGraySurvive) {
  write_lens("lens.yaml", 0, {161, 121});
  for (const std::string format : {"rgb24", "gray"}) {
    make_png("in.png", format, "161x121");
    correct("in.png", "between.heic");
    correct("between.heic", "out.png");
    EXPECT_EQ(probe("out.png", "stream=width,height,pix_fmt"), "161 121 " + format);
    EXPECT_GE(worst_psnr("out.png", "in.png"), 38) << format;
  }
}

TEST_F(Heifs, AnHdrColourSpaceIsKeptOrNamed) {
  ffmpeg(bars +
         "-frames:v 1 -pix_fmt yuv420p10le -vf setparams=color_primaries=bt2020:color_trc=smpte2084 -c:v ffv1 in.mkv");
  correct("in.mkv", "in.heic");
  EXPECT_THAT(attempt("in.heic", "out.heic").omissions, IsEmpty());
  EXPECT_EQ(tags("-ColorPrimaries -TransferCharacteristics -MatrixCoefficients", "out.heic"), "9\t16\t9\n");
  EXPECT_THAT(attempt("in.heic", "out.tiff").omissions, ElementsAre(HasSubstr("HDR or wide colour space")));
}

TEST_F(Heifs, FurtherPicturesAreNamedAndThumbnailsAreNot) {
  make_png("in.png");
  tool("heif-enc -t 64 in.png -o one.heic");
  EXPECT_THAT(attempt("one.heic", "out.png").omissions, IsEmpty());
  tool("heif-enc in.png in.png -o two.heic");
  EXPECT_THAT(attempt("two.heic", "out.png").omissions, ElementsAre(HasSubstr("left out: further pictures")));
  write("moving.heic", file_content(path() / "one.heic").append("\0\0\0\x0cmpvd....", 12));
  EXPECT_THAT(attempt("moving.heic", "out.png").omissions, ElementsAre(HasSubstr("a motion photo's video")));
}

// As in Sony's files.
TEST_F(Heifs, ATurnMayBeListedBeforeTheCodecsSettings) {
  make_png("in.png");
  tool("exiftool -q -overwrite_original -n -Orientation=3 in.png");
  correct("in.png", "in.heic");
  std::string file = file_content(path() / "in.heic");
  // After the box's type come its version, a count of items, the first one's number, and its count of properties.
  const auto count = file.begin() + static_cast<std::ptrdiff_t>(file.find("ipma")) + 14;
  std::rotate(count + 1, count + *count, count + 1 + *count);
  write("in.heic", file);
  correct("in.heic", "out.png");
  EXPECT_EQ(tags("-Orientation", "out.png"), "3\n");
}

TEST_F(Heifs, AreReadInSequencesAndUnderAnyName) {
  make_png("in.png");
  for (const std::string name : {"1.heic", "2.heic", "named.jpg", "named.mp4"}) tool("heif-enc in.png -o " + name);
  EXPECT_EQ(attempt("%d.heic", "out-%d.jpg").stats.frames, 2);
  EXPECT_EQ(probe("out-2.jpg", "stream=pix_fmt"), "yuvj420p");
  for (const char* name : {"named.jpg", "named.mp4"}) {
    correct(name, "out.png");
    EXPECT_GE(worst_psnr("out.png", "in.png"), 35) << name;
  }
}

TEST_F(Heifs, APhonesTiledPhotographKeepsItsTurnAndTags) {
  SKIP_WITHOUT_SHARED("footage/iphone-13.heic");
  write_lens("lens.yaml", 0, {4032, 3024});
  settings.geometry.view.size = clip_size;
  EXPECT_THAT(attempt(std::filesystem::absolute(shared_path("footage/iphone-13.heic")), "out.jpg").omissions,
              testing::Contains(HasSubstr("left out: a gain map")));
  EXPECT_EQ(tags("-Orientation -Model -ProfileDescription -ImageSize", "out.jpg"),
            "6\tiPhone 13 Pro Max\tDisplay P3\t160 120\n");
}

}  // namespace
}  // namespace undistort::test
