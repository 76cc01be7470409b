#include <ImfChannelList.h>
#include <ImfFrameBuffer.h>
#include <ImfInputFile.h>
#include <ImfOutputFile.h>
#include <ImfStandardAttributes.h>
#include <half.h>

#include "tests/pipeline/file_fixture.h"

namespace undistort::test {
namespace {

class Exrs : public FileFixture {
 protected:
  using Channels = std::map<std::string, std::vector<float>>;

  Exrs() {
    settings.overwrite = true;
    settings.engine.sampling.interpolation = Interpolation::nearest;
  }

  // Each channel has values of its own, which a half holds exactly.
  void write_exr(const std::string& names, Imf::PixelType type = Imf::FLOAT, Imf::Header header = {160, 120}) const {
    const Imath::V2i size = header.dataWindow().size() + Imath::V2i(1, 1);
    std::vector<std::vector<float>> floats;
    std::vector<std::vector<half>> halves;
    Imf::FrameBuffer slices;
    for (const std::string& name : split(names)) {
      std::vector<float>& values = floats.emplace_back(size.x * size.y);
      std::ranges::generate(values,
                            [i = 100 * std::ssize(floats)]() mutable { return static_cast<float>(i++ % 1999 - 50); });
      const void* data = halves.emplace_back(values.begin(), values.end()).data();
      header.channels().insert(name, Imf::Channel(type));
      slices.insert(name, Imf::Slice::Make(type, type == Imf::HALF ? data : values.data(), header.dataWindow()));
    }
    Imf::OutputFile file((path() / "in.exr").c_str(), header);
    file.setFrameBuffer(slices);
    file.writePixels(size.y);
  }

  Channels channels(const std::string& name) const {
    Imf::InputFile file((path() / name).c_str());
    const Imath::Box2i window = file.header().dataWindow();
    Channels all;
    Imf::FrameBuffer slices;
    for (auto channel = file.header().channels().begin(); channel != file.header().channels().end(); ++channel) {
      std::vector<float>& values = all[channel.name()];
      values.resize(static_cast<std::size_t>(window.size().x + 1) * (window.size().y + 1));
      slices.insert(channel.name(), Imf::Slice::Make(Imf::FLOAT, values.data(), window));
    }
    file.setFrameBuffer(slices);
    file.readPixels(window.min.y, window.max.y);
    return all;
  }
  Imf::Header header_of(const std::string& name) const { return Imf::InputFile((path() / name).c_str()).header(); }
};

TEST_F(Exrs, ChannelsKeepTheirNamesTypesAndValues) {
  for (const Imf::PixelType type : {Imf::FLOAT, Imf::HALF}) {
    for (const char* names : {"Z", "A", "Y A", "U V", "R G B", "R G B A", "n.X n.Y n.Z", "v.R v.G v.B v.A"}) {
      write_exr(names, type);
      correct("in.exr", "out.exr");
      EXPECT_TRUE(header_of("out.exr").channels() == header_of("in.exr").channels()) << names;
      EXPECT_TRUE(channels("out.exr") == channels("in.exr")) << names;
    }
  }
}

TEST_F(Exrs, ColoursAreInFfmpegsOrder) {
  ffmpeg(bars + "-frames:v 1 -pix_fmt rgb48be bars.png");
  correct("bars.png", "bars.exr");
  EXPECT_GE(worst_psnr("bars.exr", "bars.png"), 60);
  settings.encode.pixel_format = "rgb48be";
  correct("bars.exr", "back.png");
  EXPECT_TRUE(pixels("back.png") == pixels("bars.png"));
}

TEST_F(Exrs, AttributesAreKeptAndCodecOptionsHeeded) {
  Imf::Header header(160, 120);
  header.compression() = Imf::DWAA_COMPRESSION;
  const Imf::Chromaticities aces({0.7347F, 0.2653F}, {0, 1}, {0.0001F, -0.077F}, {0.32168F, 0.33767F});
  Imf::addChromaticities(header, aces);
  Imf::addComments(header, "take 3");
  write_exr("Y", Imf::HALF, header);
  settings.encode.codec_options = {{"format", "float"}, {"compression", "rle"}};
  correct("in.exr", "out.exr");
  header = header_of("out.exr");
  EXPECT_TRUE(Imf::chromaticities(header) == aces);
  EXPECT_EQ(Imf::comments(header), "take 3");
  EXPECT_EQ(header.compression(), Imf::RLE_COMPRESSION);
  EXPECT_EQ(header.channels()["Y"].type, Imf::FLOAT);
  EXPECT_TRUE(channels("out.exr") == channels("in.exr"));

  settings.encode.drop.insert(Extra::tags);
  correct("in.exr", "out.exr");
  EXPECT_FALSE(Imf::hasComments(header_of("out.exr")));
}

TEST_F(Exrs, ThePictureIsTheDisplayWindow) {
  write_exr("Y", Imf::FLOAT, Imf::Header(160, 120, Imath::Box2i({-3, 10}, {149, 129})));
  EXPECT_THAT(attempt("in.exr", "out.exr").omissions, ElementsAre(HasSubstr("the pixels outside its display window")));
  const std::vector<float> picture = channels("out.exr")["Y"];
  ASSERT_EQ(picture.size(), 160U * 120);
  EXPECT_EQ(picture[10UL * 160], channels("in.exr")["Y"][3]);
  EXPECT_EQ(picture[0], 0);
  EXPECT_EQ(picture.back(), 0);
}

TEST_F(Exrs, NoChannelIsLostUnasked) {
  write_exr("Y", Imf::UINT);
  EXPECT_THAT(refusal<Error>("in.exr", "out.exr"), HasSubstr("32-bit integer samples"));
  write_exr("X Y Z W");
  EXPECT_THAT(refusal<Error>("in.exr", "out.exr"), HasSubstr("has the channels W, X, Y, Z"));
  write_exr("R G B Z depth.A");
  EXPECT_THAT(refusal<UsageError>("in.exr", "out.exr"), AllOf(HasSubstr("Z, depth.A"), HasSubstr("--drop data")));
  settings.encode.drop.insert(Extra::data);
  correct("in.exr", "out.exr");
  Channels colours = channels("in.exr");
  std::erase_if(colours, [](const auto& channel) { return channel.first >= "Z"; });
  EXPECT_TRUE(channels("out.exr") == colours);
}

TEST_F(Exrs, TheMainLayerIsThePicture) {
  write_exr("L.AO.R L.AO.G L.AO.B L.Combined.red L.Combined.green L.Combined.blue Z");
  EXPECT_THAT(attempt("in.exr", "between.pfm").omissions,
              ElementsAre(AllOf(HasSubstr("left out: the channels"), HasSubstr("L.AO.R"))));
  correct("between.pfm", "out.exr");
  EXPECT_TRUE(channels("out.exr")["R"] == channels("in.exr")["L.Combined.red"]);
  write_exr("left.R left.G left.B right.R right.G right.B");
  EXPECT_THAT(refusal<Error>("in.exr", "out.pfm"), HasSubstr("has the channels left.R"));
}

TEST_F(Exrs, ACutFileIsReportedAndItsStartSaved) {
  write_exr("Y");
  const float first = channels("in.exr")["Y"][0];
  std::filesystem::resize_file(path() / "in.exr", std::filesystem::file_size(path() / "in.exr") * 2 / 3);
  EXPECT_THAT(attempt("in.exr", "out.exr").damage, ElementsAre(HasSubstr("in.exr: damaged")));
  EXPECT_EQ(channels("out.exr")["Y"][0], first);
}

}  // namespace
}  // namespace undistort::test
