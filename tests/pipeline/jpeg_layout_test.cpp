#include "pipeline/stills/jpeg_layout.h"

#include "tests/pipeline/file_fixture.h"

namespace undistort::test {
namespace {

class JpegLayouts : public FileFixture {
 protected:
  std::string jpeg(const std::string& options) const {
    return ffmpeg(bars + "-frames:v 1 -vf noise=alls=30 -c:v mjpeg " + options + " -f mjpeg -");
  }
  static std::string_view intact(std::string_view file) {
    const std::optional<JpegLayout> layout = read_jpeg_layout(file);
    return layout ? intact_jpeg(file, *layout) : "";
  }
};

TEST_F(JpegLayouts, TheKindFollowsTheFormatAndNotTheQuality) {
  const JpegLayout layout = read_jpeg_layout(jpeg("-q:v 2")).value();
  EXPECT_EQ(layout.size, clip_size);
  EXPECT_TRUE(layout.is_baseline && layout.has_quantisers);
  EXPECT_EQ(read_jpeg_layout(jpeg("-q:v 9"))->kind, layout.kind);
  for (const char* other : {"-pix_fmt yuvj444p", "-s 80x60", "-aspect 2", "-pix_fmt yuv420p -strict -1"}) {
    EXPECT_NE(read_jpeg_layout(jpeg(other))->kind, layout.kind) << other;
  }
}

TEST_F(JpegLayouts, OnlyAWholeScanIsIntact) {
  for (const char* options : {"-q:v 2 -slices 1", "-q:v 2 -slices 4"}) {
    const std::string file = jpeg(options);
    EXPECT_EQ(intact(file + "padding"), file);
    for (std::size_t length = 0; length < file.size(); length += length < 700 ? 1 : 97) {
      EXPECT_EQ(intact(file.substr(0, length)), "") << length;
    }
    for (const std::string& bytes : {std::string("\xff\x31"), std::string("\xff\xd6"), std::string(1024, '\0')}) {
      EXPECT_EQ(intact(std::string(file).replace(file.size() / 2, bytes.size(), bytes)), "");
    }
  }
}

}  // namespace
}  // namespace undistort::test
