// Nothing that a still holds vanishes unnamed, and no sign of damage is missed.

#include "pipeline/stills/still_survey.h"

#include <random>

#include "pipeline/capture/media_kind.h"
#include "pipeline/ffmpeg/log_watch.h"
#include "pipeline/stills/png_chunks.h"
#include "pipeline/stills/still_codec.h"
#include "tests/pipeline/file_fixture.h"

namespace undistort::test {
namespace {

using namespace std::string_literals;

class StillSurveys : public FileFixture {
 protected:
  StillSurveys() {
    settings.overwrite = true;
    capture_ffmpeg_log();
  }

  std::string make(const std::string& name, const std::string& options = "") const {
    ffmpeg(bars + "-frames:v 1 -vf noise=alls=20 " + options + " " + name);
    return file_content(path() / name);
  }
  // All that a run names, which must find no damage.
  std::string omitted(const std::string& name, const std::string& content, const std::string& output = "") {
    write(name, content);
    const FileReport report = attempt(name, output.empty() ? "out-" + name : output);
    EXPECT_THAT(report.damage, IsEmpty());
    return fmt::format("{}", fmt::join(report.omissions, "\n"));
  }
  std::string complaint(const std::string& name, const std::string& content) const {
    const FrameRing ring;
    return decode_still(write(name, content), ring).complaint;
  }
  static std::string with_segment(std::string jpeg, char marker, const std::string& body) {
    const std::size_t length = body.size() + 2;
    return jpeg.insert(2,
                       std::string{'\xff', marker, static_cast<char>(length >> 8), static_cast<char>(length)} + body);
  }
  static std::string with_chunk(std::string png, std::string_view type, std::string_view body) {
    std::string chunk;
    append_png_chunk(chunk, type, body);
    return png.insert(png.find("IDAT") - 4, chunk);
  }
};

struct StillKind {
  std::string name;
  std::string extension;
  std::string options;
  bool shows_zeros = true;  // Bare samples may truly be zero.
};

class StillKinds : public StillSurveys, public testing::WithParamInterface<StillKind> {
 protected:
  const std::string input = "in." + GetParam().extension;
  const std::string file = make(input, GetParam().options);
};

TEST_P(StillKinds, CutsAndZeroTailsAreReported) {
  EXPECT_EQ(complaint(input, file), "");
  for (const std::size_t lost : {file.size() / 8, file.size() / 2, file.size() * 7 / 8}) {
    const std::string start = file.substr(0, file.size() - lost);
    EXPECT_NE(complaint(input, start), "") << lost;
    if (GetParam().shows_zeros) {
      EXPECT_NE(complaint(input, start + std::string(lost, '\0')), "") << lost;
    }
  }
}

TEST_P(StillKinds, ASecondFileAfterTheFirstIsNamed) {
  const AVCodecID codec = still_codec_for_name(input);
  EXPECT_THAT(survey_still(codec, file).extras, IsEmpty());
  EXPECT_THAT(survey_still(codec, file + file).extras, Not(IsEmpty()));
}

// Under the sanitizers, this also shows that nothing is read past the end.
TEST_P(StillKinds, AnyBytesCanBeSurveyed) {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    std::string bytes = file.substr(0, round % 2 == 0 ? file.size() : 32 + random() % 300);
    for (int i = 0; i < 4; ++i) bytes[(bytes.size() + random() % 64 - 32) % bytes.size()] = static_cast<char>(random());
    EXPECT_NO_THROW(survey_still(still_codec_for_name(input), bytes)) << round;
  }
}

INSTANTIATE_TEST_SUITE_P(All, StillKinds,
                         testing::ValuesIn(std::vector<StillKind>{
                             {"jpeg", "jpg"},
                             {"lossless_jpeg", "jpg", "-c:v ljpeg -pix_fmt bgr24"},
                             {"jpeg_ls", "jls"},
                             {"png", "png"},
                             {"webp", "webp"},
                             {"lossless_webp", "webp", "-lossless 1"},
                             {"tiff", "tif", "-pix_fmt rgb24 -compression_algo deflate"},
                             {"jpeg_2000", "jp2"},
                             {"qoi", "qoi"},
                             {"sgi", "sgi"},
                             {"tga", "tga", "", false},
                             {"pcx", "pcx", "", false},
                             {"bmp", "bmp", "", false},
                             {"dpx", "dpx", "", false},
                             {"sun", "ras", "", false},
                             {"ppm", "ppm", "", false},
                             {"pam", "pam", "", false},
                             {"pfm", "pfm", "", false}}),
                         case_name);

TEST_F(StillSurveys, AMissingEndMarkerAloneIsDamage) {
  for (const auto& [name, marker_bytes] : {std::pair{"in.jpg", 2}, {"in.png", 4}}) {
    const std::string file = make(name);
    write(name, file.substr(0, file.size() - marker_bytes).append(marker_bytes, '\0'));
    EXPECT_THAT(attempt(name, "out.png").damage, ElementsAre(HasSubstr(name + ": damaged"s)));
  }
}

TEST_F(StillSurveys, AFlatWebpIsNotDamaged) {
  for (const char* options : {"-lossless 0", "-lossless 1 -quality 0 -compression_level 0"}) {
    ffmpeg(bars + "-frames:v 1 -vf noise=alls=20,pad=160:4000 " + options + " in.webp");
    EXPECT_EQ(complaint("in.webp", file_content(path() / "in.webp")), "") << options;
  }
}

TEST_F(StillSurveys, WhatFollowsAJpegIsNamed) {
  const std::string jpeg = make("in.jpg");
  EXPECT_EQ(omitted("in.jpg", jpeg + std::string(100, '\0')), "");
  EXPECT_THAT(omitted("in.jpg", jpeg + jpeg + jpeg), HasSubstr("in.jpg: left out: further pictures"));
  EXPECT_THAT(omitted("in.jpg", jpeg + make("clip.mp4")), testing::EndsWith("left out: a motion photo's video"));
  EXPECT_THAT(omitted("in.jpg", jpeg + "SEFT"), HasSubstr("data after the picture's end"));
  EXPECT_THAT(omitted("in.jpg", jpeg + with_segment(jpeg, '\xe2', "urn:iso:std:iso:ts:21496:-1")),
              testing::EndsWith("left out: a gain map"));
  EXPECT_THAT(complaint("in.jpg", jpeg + jpeg.substr(0, jpeg.size() / 2)), HasSubstr("a picture after the first"));
  EXPECT_EQ(omitted("in.jpg", jpeg + jpeg, "null"), "");
}

TEST_F(StillSurveys, AListedPreviewIsNoFurtherPicture) {
  const std::string jpeg = make("in.jpg");
  const auto two_pictures = [&](char kind) {
    // The index has one tag, whose one entry gives the second picture's kind and its offset from the index.
    std::string index =
        "MPF\0MM\0*\0\0\0\x08\0\1\xb0\2\0\7\0\0\0\x10\0\0\0\x1a\0\0\0\0"s + '\0' + kind + std::string(14, '\0');
    const std::size_t offset = jpeg.size() + index.size() - 6;
    for (int i = 0; i < 4; ++i) index[41 - i] = static_cast<char>(offset >> 8 * i);
    return with_segment(jpeg, '\xe2', index) + jpeg;
  };
  EXPECT_EQ(omitted("in.jpg", two_pictures(1)), "");
  EXPECT_THAT(omitted("in.jpg", two_pictures(2)), testing::EndsWith("left out: further pictures"));
}

TEST_F(StillSurveys, UnknownSegmentsAndChunksAreNamedOnceForASequence) {
  const std::string jpeg = with_segment(with_segment(make("1.jpg"), '\xe1', "FLIR\0raw"s), '\xe7', "Acme\0data"s);
  write("1.jpg", jpeg);
  write("2.jpg", jpeg);
  EXPECT_THAT(attempt("%d.jpg", "out/%d.jpg").omissions,
              ElementsAre(testing::EndsWith("%d.jpg: left out: FLIR's thermal data, an APP7 segment (Acme)")));
  EXPECT_THAT(omitted("in.png", with_chunk(make("in.png"), "acMe", "data")), HasSubstr("a PNG chunk (acMe)"));
  std::string webp = make("in.webp") + "ACME\2\0\0\0hi"s;
  for (int i = 0; i < 4; ++i) webp[4 + i] = static_cast<char>((webp.size() - 8) >> 8 * i);
  EXPECT_THAT(omitted("in.webp", webp), HasSubstr("a WebP chunk (ACME)"));
  settings.encode.drop.insert(Extra::data);
  EXPECT_EQ(omitted("in.jpg", jpeg), "");
}

TEST_F(StillSurveys, PngChunksAreKeptInAPngAndNamedElsewhere) {
  const std::string png =
      with_chunk(with_chunk(make("in.png", "-pix_fmt gray16be"), "sBIT", "\x0c"), "tEXt", "Take\0three"s);
  EXPECT_EQ(omitted("in.png", png), "");
  EXPECT_EQ(tool("exiftool -T -SignificantBits -Take out-in.png"), "12\tthree\n");
  for (const char* output : {"out.tiff", "out.mkv"})
    EXPECT_THAT(omitted("in.png", png, output), AllOf(HasSubstr("sBIT"), HasSubstr("its PNG text")));
}

TEST_F(StillSurveys, AnAnimatedPngKeepsItsFramesOrNamesThem) {
  ffmpeg(bars + "-f apng in.png");
  EXPECT_EQ(attempt("in.png", "out.png").stats.frames, 10);
  std::string png = file_content(path() / "in.png");
  std::string text;
  append_png_chunk(text, "tEXt", "Note\0"s + std::string(3000, 'x'));
  EXPECT_THAT(omitted("late.png", png.insert(png.find("acTL") - 4, text)), HasSubstr("pictures of an animation"));
}

TEST_F(StillSurveys, ALosslessJpegIsNeverMadeLossyUnasked) {
  settings.engine.sampling.interpolation = Interpolation::nearest;
  for (const char* options : {"-c:v ljpeg -pix_fmt bgr24", "-c:v jpegls -pix_fmt rgb24"}) {
    settings.encode.codec_options.clear();
    make("2.jpg", options);
    EXPECT_THAT(refusal<UsageError>("2.jpg", "out.jpg"), HasSubstr("is a lossless JPEG"));
    make("1.jpg");
    EXPECT_THAT(refusal<UsageError>("%d.jpg", "out-%d.jpg"), HasSubstr("is a lossless JPEG"));
    correct("2.jpg", "out.webp");
    EXPECT_GE(worst_psnr("out.webp", "2.jpg"), 90);
    settings.encode.codec_options = {{"quality", "95"}};
    correct("2.jpg", "accepted.jpg");
  }
}

TEST_F(StillSurveys, AFileThatIsNotReadIsCalledWhatItIsUnderAnyName) {
  const std::string tiff = "II*\0\x08\0\0\0"s;
  const std::string mosaic = "\6\1\3\0\1\0\0\0\x23\x80\0\0"s;
  const std::string arw = tiff + "\2\0"s + mosaic + "\x0f\1\2\0\4\0\0\0SONY"s;
  for (const auto& [type, start] :
       std::vector<std::pair<std::string, std::string>>{{"DNG", tiff + "\1\0\x12\xc6\1\0\4\0\0\0\1\4\0\0"s},
                                                        {"ARW", arw},
                                                        {"CR2", "II*\0\x10\0\0\0CR\2"s},
                                                        {"CR3", "\0\0\0\x18"s + "ftypcrx "},
                                                        {"RAF", "FUJIFILMCCD-RAW "},
                                                        {"ORF", "IIRO"},
                                                        {"PSD", "8BPS\0\1"s},
                                                        {"PDF", "%PDF-1.7\n"},
                                                        {"SVG", "<?xml version=\"1.0\"?>\n<svg>"},
                                                        {"LFS", "version https://git-lfs.github.com/spec/v1\n"}}) {
    for (const std::string& name : {"in." + type, "in.jpg"s, "in.tif"s, "in.mp4"s}) {
      write(name, start + std::string(200, '\0'));
      EXPECT_THAT(refusal<Error>(name, "out.png"), testing::ContainsRegex(" is an? [A-Za-z ]*" + type + " ")) << name;
    }
  }
  EXPECT_THAT([&] { media_kind_of_file(path() / "in.DNG"); },
              testing::ThrowsMessage<Error>(HasSubstr("a DNG raw file")));
  EXPECT_EQ(media_kind_of_file(path() / "in.PDF"), MediaKind::other);
  write("in.nef", make("preview.tif"));
  EXPECT_THAT(refusal<Error>("in.nef", "out.png"), HasSubstr("NEF raw file"));
}

TEST_F(StillSurveys, AStrayFileCostsASequenceOnlyItsOwnFrame) {
  make("1.jpg");
  write("2.jpg", "<!DOCTYPE html>\n<html>Not found</html>");
  make("3.jpg");
  const FileReport report = attempt("%d.jpg", "out-%d.jpg");
  EXPECT_EQ(report.stats.frames, 2);
  EXPECT_THAT(report.damage, ElementsAre(HasSubstr("2.jpg: cannot decode: it is a web page")));
}

TEST_F(StillSurveys, AGifUnderAStillsNameIsAVideo) {
  ffmpeg(bars + "-f gif in.jpg");
  EXPECT_EQ(attempt("in.jpg", "out-%d.png").stats.frames, 10);
}

}  // namespace
}  // namespace undistort::test
