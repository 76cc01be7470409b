#include "pipeline/still_file.h"
#include "tests/pipeline/file_fixture.h"
#include "tests/support/frames.h"

namespace undistort::test {
namespace {

class Stills : public FileFixture {
 protected:
  // A header and one tag, a line of text.
  static std::string colour_profile() {
    using namespace std::string_view_literals;
    std::string profile = std::string(128, '\0').append("\0\0\0\1cprt\0\0\0\x90\0\0\0\x10text\0\0\0\0A test.\0"sv);
    profile[3] = static_cast<char>(profile.size());
    return profile.replace(12, 12, "mntrRGB XYZ ").replace(36, 4, "acsp");
  }

  void make_photograph(const std::string& name) const {
    ffmpeg(bars + "-frames:v 1 " + (name.ends_with("jpg") ? "" : "-pix_fmt rgb24 ") + name);
    write("profile.icc", colour_profile());
    tool(
        "exiftool -q -overwrite_original -n -EXIF:Make=Acme -EXIF:Orientation=6 -EXIF:FocalLength=20 "
        "-EXIF:FocalLengthIn35mmFormat=30 "
        "-GPSLatitude=12.5 -XMP:Title=Pier -ICC_Profile<=profile.icc " +
        name);
  }
};

class StillTypes : public Stills, public testing::WithParamInterface<std::pair<std::string, std::string>> {};

TEST_P(StillTypes, KeepTagsAndProfileAndCorrectTheFocalLength) {
  const std::string input = "in." + GetParam().first;
  const std::string output = "out." + GetParam().second;
  make_photograph(input);
  // Half the focal length: the outer pixel centres lie 79.5 px from the axis, and the lens has 128 px.
  settings.geometry.view.fov = 2 * std::atan(79.5 / 64) * 180 / std::numbers::pi;
  correct(input, output);
  EXPECT_EQ(
      tool("exiftool -n -T -Make -Orientation -FocalLength -FocalLengthIn35mmFormat -GPSLatitude -Title -Warning " +
           output),
      "Acme\t6\t10\t15\t12.5\tPier\t-\n");
  EXPECT_EQ(tool("exiftool -b -ICC_Profile " + output), colour_profile());
  EXPECT_EQ(read_still(path() / output).view.format.size, clip_size);
}

INSTANTIATE_TEST_SUITE_P(, StillTypes,
                         testing::Values(std::pair("jpg", "jpg"), std::pair("png", "png"), std::pair("tiff", "tiff"),
                                         std::pair("jpg", "tiff"), std::pair("tiff", "jpg")),
                         [](const auto& pair) { return pair.param.first + "_to_" + pair.param.second; });

TEST_F(Stills, ATypeWithNoPlaceForTagsIsRefusedUntilTheyAreDropped) {
  make_photograph("in.jpg");
  EXPECT_THAT(refusal<UsageError>("in.jpg", "out.bmp"), HasSubstr("--drop tags,rotation"));
  settings.encode.drop = {Extra::tags, Extra::rotation};
  correct("in.jpg", "out.bmp");
}

TEST_F(Stills, AnotherProjectionHasNoFocalLengthAndNoOldThumbnail) {
  make_photograph("in.jpg");
  ffmpeg(bars + "-frames:v 1 -s 32x24 small.jpg");
  tool("exiftool -q -overwrite_original -ThumbnailImage<=small.jpg in.jpg");
  settings.geometry.view.projection = Projection::equirectangular;
  correct("in.jpg", "out.jpg");
  EXPECT_EQ(tool("exiftool -T -Make -FocalLength -FocalLengthIn35mmFormat -ThumbnailLength out.jpg"),
            "Acme\t-\t-\t-\n");
}

TEST_F(Stills, EveryOrientationSurvivesAVideo) {
  ffmpeg(bars + "-frames:v 1 in.jpg");
  settings.overwrite = true;
  for (int value = 2; value <= 8; ++value) {
    tool(fmt::format("exiftool -q -overwrite_original -n -Orientation={} in.jpg", value));
    correct("in.jpg", "between.mov");
    correct("between.mov", "out.jpg");
    EXPECT_EQ(tool("exiftool -T -n -Orientation out.jpg"), fmt::format("{}\n", value));
  }
}

TEST_F(Stills, ACalibrationOfAMirroredAndTurnedPictureIsRefused) {
  ffmpeg(bars + "-frames:v 1 in.jpg");
  tool("exiftool -q -overwrite_original -n -Orientation=5 in.jpg");
  write_lens("lens.yaml", 0, {120, 160});
  EXPECT_THAT(refusal<UsageError>("in.jpg", "out.jpg"), HasSubstr("both turned and mirrored"));
}

TEST_F(Stills, AWebpFileHasItsProfileInAChunkOfThatName) {
  make_photograph("in.jpg");
  correct("in.jpg", "out.webp");
  EXPECT_THAT(tool("exiftool -b -ICC_Profile out.webp"),
              AllOf(Not(IsEmpty()), tool("exiftool -b -ICC_Profile in.jpg")));
}

TEST_F(Stills, AnAvifPictureIsRefusedIfItsTagsWouldBeLost) {
  ffmpeg(bars + "-frames:v 1 -cpu-used 8 in.avif");
  correct("in.avif", "plain.png");
  tool("exiftool -q -overwrite_original -Make=Acme in.avif");
  EXPECT_THAT(refusal<Error>("in.avif", "out.png"), HasSubstr("--drop tags"));
  settings.encode.drop.insert(Extra::tags);
  correct("in.avif", "out.png");
  EXPECT_TRUE(pixels("out.png") == pixels("plain.png"));
}

TEST_F(Stills, AGrayJpegStaysGray) {
  ffmpeg(bars + "-frames:v 1 -pix_fmt gray in.png");
  correct("in.png", "gray.jpg");
  correct("gray.jpg", "out.jpg");
  EXPECT_EQ(probe("out.jpg", "stream=pix_fmt"), "gray");
  EXPECT_GE(worst_psnr("out.jpg", "in.png"), 40);
}

TEST_F(Stills, TheContentOutranksTheExtension) {
  ffmpeg(bars + "-frames:v 1 -f mjpeg in.png");
  correct("in.png", "out.png");
  EXPECT_EQ(probe("out.png", "stream=codec_name,width"), "png 160");
}

TEST_F(Stills, PicturesComeBackFromFilesExactly) {
  for (const auto& [layout, name] : {std::pair{"gray", "a.png"}, {"rgb48", "b.png"}, {"gbrpf32", "c.exr"}}) {
    const Frame picture = noise_frame(format_of(layout, {33, 17}));
    write_still(path() / name, picture.view, false);
    const Frame back = read_still(path() / name);
    ASSERT_EQ(back.view.format.layout, picture.view.format.layout);
    EXPECT_EQ(std::memcmp(back.buffer.get(), picture.buffer.get(), frame_bytes(picture.view.format)), 0) << layout;
  }
}

}  // namespace
}  // namespace undistort::test
