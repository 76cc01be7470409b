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
  EXPECT_THAT(attempt("in.jpg", "out.jpg").omissions, ElementsAre(HasSubstr("untrue: the EXIF focal length")));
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

TEST_F(Stills, HeifFilesKeepTagsAndProfile) {
  make_photograph("in.jpg");
  correct("in.jpg", "first.heic");
  correct("first.heic", "second.avif");
  correct("second.avif", "out.jpg");
  for (const std::string name : {"first.heic", "second.avif", "out.jpg"}) {
    EXPECT_EQ(tool("exiftool -n -T -Make -Orientation -FocalLength -GPSLatitude -Title " + name),
              "Acme\t6\t20\t12.5\tPier\n");
    EXPECT_EQ(tool("exiftool -b -ICC_Profile " + name), colour_profile());
  }
}

TEST_F(Stills, WhatAnOutputHasNoPlaceForIsNamed) {
  make_photograph("in.jpg");
  EXPECT_THAT(attempt("in.jpg", "out.jpg").omissions, IsEmpty());
  tool("exiftool -q -overwrite_original -Comment=Windy -IPTC:City=Hull in.jpg");
  for (const char* output : {"out.webp", "out.heic"})
    EXPECT_THAT(attempt("in.jpg", output).omissions, ElementsAre(HasSubstr("left out: its IPTC tags, its comment")));
  EXPECT_THAT(attempt("in.jpg", "out.mov").omissions,
              testing::Contains(HasSubstr("left out: its EXIF and other tags")));
  write("in.dat", file_content(path() / "in.jpg"));
  EXPECT_THAT(attempt("in.dat", "out.png").omissions, testing::Contains(HasSubstr("left out: its tags")));
  patch("in.jpg", "<rdf:RDF", "<rdf:<<<");
  EXPECT_THAT(attempt("in.jpg", "again.jpg").omissions, ElementsAre(HasSubstr("XMP that cannot be parsed")));
}

TEST_F(Stills, LensDataThatBecomesUntrueIsRemovedAndNamed) {
  make_photograph("in.jpg");
  tool(
      "exiftool -q -overwrite_original -XMP-drone-dji:DewarpData=1,2,3 -XMP-drone-dji:CalibratedFocalLength=128 "
      "-XMP-drone-dji:GimbalYawDegree=9 -XMP-GPano:ProjectionType=equirectangular in.jpg");
  EXPECT_THAT(attempt("in.jpg", "out.jpg").omissions,
              ElementsAre(HasSubstr("makes it untrue: its panorama (GPano) tags, the lens model in its XMP")));
  EXPECT_EQ(tool("exiftool -T -DewarpData -CalibratedFocalLength -ProjectionType -GimbalYawDegree out.jpg"),
            "-\t-\t-\t9\n");
}

TEST_F(Stills, AMakersDistortionTableGoesAndTheRestOfItsNoteStays) {
  using namespace std::string_literals;
  ffmpeg(bars + "-frames:v 1 in.jpg");
  // The note is a directory of two tags: a table of distortion, and the image quality.
  write("note", "OLYMP\0\1\0\0\2\2\1\0\3\0\0\0\1\0\2\0\0\2\6\0\x08\0\0\0\2\0\7\0\x09\0\0\0\0"s);
  tool("exiftool -q -m -overwrite_original -Make=OLYMPUS -MakerNoteOlympus<=note in.jpg");
  ASSERT_EQ(tool("exiftool -n -T -Quality -LensDistortionParams in.jpg"), "2\t7 9\n");
  EXPECT_THAT(attempt("in.jpg", "out.jpg").omissions, ElementsAre(HasSubstr("the maker's lens correction tables")));
  EXPECT_EQ(tool("exiftool -n -T -Quality -LensDistortionParams out.jpg"), "2\t-\n");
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
