// What a container cannot hold is converted if nothing is lost, and otherwise refused before any work.

#include <cmath>

#include "pipeline/encode/encoder_setup.h"
#include "pipeline/ffmpeg/compat.h"
#include "tests/pipeline/file_fixture.h"

namespace undistort::test {
namespace {

class Containers : public FileFixture {
 protected:
  // An MP4 file with a track of telemetry under this tag. FFmpeg writes only GoPro's, so the others are renamed.
  void make_camera_clip(const std::string& tag) const {
    ffmpeg(bars + "-timecode 10:00:00:00 plain.mp4");
    AVFormatContext* input = nullptr;
    AVFormatContext* output = nullptr;
    ASSERT_GE(avformat_open_input(&input, (path() / "plain.mp4").c_str(), nullptr, nullptr), 0);
    avformat_alloc_output_context2(&output, nullptr, "mp4", nullptr);
    AVStream* video = avformat_new_stream(output, nullptr);
    avcodec_parameters_copy(video->codecpar, input->streams[0]->codecpar);
    av_dict_copy(&video->metadata, input->streams[0]->metadata, 0);
    video->time_base = input->streams[0]->time_base;
    video->avg_frame_rate = {25, 1};
    AVStream* data = avformat_new_stream(output, nullptr);
    data->codecpar->codec_type = AVMEDIA_TYPE_DATA;
    data->codecpar->codec_id = AV_CODEC_ID_BIN_DATA;
    data->codecpar->codec_tag = MKTAG('g', 'p', 'm', 'd');
    data->time_base = {1, 1000};
    ASSERT_GE(avio_open(&output->pb, (path() / "in.mp4").c_str(), AVIO_FLAG_WRITE), 0);
    ASSERT_GE(avformat_write_header(output, nullptr), 0);
    const PacketPtr packet = new_packet();
    for (; av_read_frame(input, packet.get()) >= 0; av_packet_unref(packet.get())) {
      if (packet->stream_index == 0) av_interleaved_write_frame(output, packet.get());
    }
    av_new_packet(packet.get(), 8);
    std::copy_n("DEVCgyro", 8, packet->data);
    packet->stream_index = 1;
    packet->pts = packet->dts = 0;
    packet->duration = 400;
    av_interleaved_write_frame(output, packet.get());
    av_write_trailer(output);
    avio_closep(&output->pb);
    avformat_free_context(output);
    avformat_close_input(&input);
    for (int i = 0; tag != "gpmd" && file_content(path() / "in.mp4").find("gpmd") != std::string::npos && i < 4; ++i)
      patch("in.mp4", "gpmd", tag);
  }
};

TEST_F(Containers, FullRangeThatAviCannotTagIsConverted) {
  ffmpeg(bars + "-c:v mjpeg -pix_fmt yuvj444p in.avi");
  settings.encode.codec = "ffv1";
  correct("in.avi", "out.avi");
  ffmpeg("-i in.avi -pix_fmt yuv444p -c:v ffv1 limited.avi");
  EXPECT_GE(worst_psnr("out.avi", "limited.avi"), 50);
}

TEST_F(Containers, GoProTelemetryAndTimecodeAreCopied) {
  make_camera_clip("gpmd");
  correct("in.mp4", "out.mp4");
  EXPECT_EQ(probe("out.mp4", "stream=codec_tag_string"), "avc1 gpmd tmcd");
  EXPECT_EQ(ffmpeg("-i out.mp4 -map 0:1 -c copy -f data -"), "DEVCgyro");
  EXPECT_EQ(probe("out.mp4", "stream_tags=timecode", "v"), "10:00:00:00");
  EXPECT_THAT(refusal<UsageError>("in.mp4", "out.mkv"), AllOf(HasSubstr("gpmd"), HasSubstr(".mp4, or --drop data")));
}

TEST_F(Containers, AMakersPrivateTrackIsLeftOutAndNamed) {
  for (const std::string tag : {"fdsc", "mebx", "djmd"}) {
    make_camera_clip(tag);
    correct("in.mp4", tag + ".mp4");
    EXPECT_EQ(probe(tag + ".mp4", "stream=codec_tag_string"), "avc1 tmcd");
    EXPECT_THAT(log(), HasSubstr("cannot write intact: " + tag));
  }
}

TEST_F(Containers, PcmKeepsEverySampleInMp4) {
  ffmpeg(bars + "-f lavfi -i aevalsrc=random(0)|random(1)/3:s=48000:d=0.4 -c:a pcm_s24le in.mov");
  correct("in.mov", "out.mp4");
  EXPECT_TRUE(ffmpeg("-i out.mp4 -f s32le -") == ffmpeg("-i in.mov -f s32le -"));
}

TEST_F(Containers, PlainSubtitlesAreConvertedAndStyledOnesRefused) {
  const std::string text = "1\n00:00:00,100 --> 00:00:00,300\n<i>Un</i> été\n\n";
  write("text.srt", text);
  ffmpeg(bars + "-i text.srt -c:s srt in.mkv");
  correct("in.mkv", "out.mp4");
  correct("out.mp4", "back.mkv");
  EXPECT_THAT(ffmpeg("-i back.mkv -f srt -"),
              AllOf(HasSubstr("00:00:00,100 --> 00:00:00,300"), HasSubstr("<i>Un</i> été")));
  EXPECT_THAT(refusal<UsageError>("back.mkv", "again.mp4"), HasSubstr("use .mkv, or --drop subtitles"));
}

TEST_F(Containers, AudioThatDoesNotFitIsRefusedUntilDropped) {
  ffmpeg(bars + tone + "-frames:v 2 in.mp4");
  EXPECT_THAT(refusal<UsageError>("in.mp4", "out.webm"), AllOf(HasSubstr("aac"), HasSubstr(".mkv, or --drop audio")));
  settings.encode.drop = {Extra::audio};
  correct("in.mp4", "out.webm");
  EXPECT_EQ(probe("out.webm", "stream=codec_name"), "vp9");
}

TEST_F(Containers, RotationIsNeverLostSilently) {
  ffmpeg(bars + "in.mp4");
  turn_clockwise("in.mp4");
  EXPECT_THAT(refusal<UsageError>("in.mp4", "out.ts"), HasSubstr("--drop rotation"));
  if (!matroska_holds_rotation()) {
    EXPECT_THAT(refusal<UsageError>("in.mp4", "out.mkv"), HasSubstr("--drop rotation"));
    return;
  }
  correct("in.mp4", "out.mkv");
  EXPECT_EQ(probe("out.mkv", "stream_side_data=rotation"), "-90");
}

TEST_F(Containers, AVariableRateIsRefusedByAFixedRateFile) {
  ffmpeg(bars + "-vf settb=1/1000,setpts=PTS+N*N*7 -fps_mode passthrough -enc_time_base 1/1000 in.mkv");

  EXPECT_THAT(refusal<UsageError>("in.mkv", "out.avi"), HasSubstr("variable frame rate"));
}

TEST_F(Containers, LosslessStaysLosslessInAnotherContainer) {
  ffmpeg(bars + "-frames:v 3 in.y4m");
  for (const std::string output : {"out.mp4", "out.mov", "out.mkv", "out.webm"}) {
    correct("in.y4m", output);
    EXPECT_TRUE(pixels(output) == pixels("in.y4m")) << output;
  }
}

TEST_F(Containers, DepthAndAlphaAreGivenUpOnlyOnRequest) {
  ffmpeg(bars + "-frames:v 1 -c:v ffv1 -pix_fmt yuva420p10le in.mkv");
  settings.encode.codec = "libx264";
  EXPECT_THAT(refusal<UsageError>("in.mkv", "out.mp4"), HasSubstr("alpha of yuva420p10le; --pix-fmt yuv420p10le"));
  settings.encode.pixel_format = "yuv420p";
  correct("in.mkv", "out.mp4");
  EXPECT_EQ(probe("out.mp4", "stream=pix_fmt"), "yuv420p");
}

TEST_F(Containers, ColourThatComesLaterIsNotLostToAGrayStart) {
  ffmpeg(bars + "-frames:v 1 -pix_fmt gray in-1.png -frames:v 1 -pix_fmt rgb24 in-2.png");
  EXPECT_THAT(refusal<UsageError>("in-%d.png", "out.mkv"), HasSubstr("from gray to rgb24"));
  correct("in-%d.png", "out-%d.png");
  EXPECT_TRUE(pixels("out-2.png") == pixels("in-2.png"));
}

TEST_F(Containers, ConversionsKeepTheColours) {
  ffmpeg(
      "-f lavfi -i color=0xc86432:s=160x120:d=0.04,format=rgb24 -vf "
      "scale=out_color_matrix=bt709,format=yuv444p,setparams=colorspace=bt709:range=tv -qp 0 in.mp4");
  settings.encode.codec = "mjpeg";  // Full-range BT.601.
  correct("in.mp4", "out.avi");
  settings.encode = {.pixel_format = "rgb24"};
  correct("in.mp4", "out.png");
  settings.encode = {.codec = "libx264", .pixel_format = "yuv420p"};
  correct("out.png", "back.mp4");
  for (const std::string output : {"out.avi", "out.png", "back.mp4"}) {
    const std::string rgb =
        ffmpeg("-i " + output + " -sws_flags accurate_rnd+full_chroma_int -f rawvideo -pix_fmt rgb24 -");
    for (int c = 0; c < 3; ++c) EXPECT_NEAR(static_cast<std::uint8_t>(rgb.at(c)), 200 >> c, 3) << output;
  }
}

TEST_F(Containers, CodecOptionsReplaceTheDefaultQuality) {
  ffmpeg(bars + "in.mp4");
  correct("in.mp4", "default.mp4");
  EXPECT_THAT(file_content(path() / "default.mp4"), AllOf(HasSubstr("crf=18.0"), HasSubstr("subme=2")));
  settings.encode.codec_options = {{"b", "50k"}, {"x264-params", "keyint=7"}};
  correct("in.mp4", "small.mp4");
  EXPECT_THAT(file_content(path() / "small.mp4"),
              AllOf(HasSubstr("rc=abr"), HasSubstr("bitrate=50 "), HasSubstr("keyint=7 ")));
}

TEST_F(Containers, GrayKeepsItsShadowsAndHighlights) {
  const std::string steps = "-vf format=gray,geq=lum='if(lt(Y,64),8,247)' -frames:v 1 ";
  ffmpeg(bars + steps + "-c:v rawvideo in.avi " + steps + "in-1.pgm");
  for (const std::string input : {"in.avi", "in-%d.pgm"}) {
    for (const auto& [codec, output] : {std::pair{"", "out.mp4"},
                                        {"libx264", "out.ts"},
                                        {"libx265", "hevc.mp4"},
                                        {"mpeg2video", "out.mpg"},
                                        {"mpeg4", "out.avi"},
                                        {"prores", "out.mov"}}) {
      settings.overwrite = true;
      settings.encode.codec = codec;
      correct(input, output);
      const std::string shown = pixels(output, "gray");
      EXPECT_NEAR(static_cast<std::uint8_t>(shown.front()), 8, 2) << input << " to " << output;
      EXPECT_NEAR(static_cast<std::uint8_t>(shown.back()), 247, 2) << input << " to " << output;
    }
  }
}

TEST_F(Containers, MatroskaGetsOnlyCodecsThatCanBeReadBack) {
  ffmpeg(bars + "-c:v qtrle in.mov in.gif -f apng in.png -c:v huffyuv -pix_fmt rgb24 in.avi");
  for (const std::string input : {"in.mov", "in.gif", "in.png", "in.avi"}) {
    correct(input, input + ".mkv");
    EXPECT_TRUE(pixels(input + ".mkv", "rgb24") == pixels(input, "rgb24")) << input;
  }
  EXPECT_EQ(probe("in.avi.mkv", "stream=codec_name"), "huffyuv");
  ffmpeg(bars + "-vf scale=320:240 -frames:v 2 -c:v dnxhd -profile:v dnxhr_hq -pix_fmt yuv422p avid.mov");
  correct("avid.mov", "avid.mkv");
  EXPECT_EQ(probe("avid.mkv", "stream=codec_name,nb_read_frames"), "dnxhd 2");
  settings.encode.codec = "qtrle";
  EXPECT_THAT(refusal<UsageError>("in.mov", "out.mkv"), HasSubstr("use .mov"));
}

TEST_F(Containers, DiscPcmKeepsEverySample) {
  const std::string noise = bars + "-f lavfi -i aevalsrc=random(0)|random(1)/3:s=48000:d=0.4 ";
  ffmpeg(noise + "-c:v libx264 -c:a pcm_bluray -sample_fmt s16 -mpegts_m2ts_mode 1 16.MTS");
  ffmpeg(noise + "-c:v libx264 -c:a pcm_bluray -sample_fmt s32 -ac 6 -mpegts_m2ts_mode 1 24.MTS");
  ffmpeg(noise + "-c:a pcm_dvd -sample_fmt s32 24.vob");
  for (const auto& [input, output] : {std::pair<std::string, std::string>{"16.MTS", "a.MTS"},
                                      {"16.MTS", "a.mkv"},
                                      {"16.MTS", "a.mov"},
                                      {"16.MTS", "a.mp4"},
                                      {"24.MTS", "b.mkv"},
                                      {"24.MTS", "b.mov"},
                                      {"24.vob", "c.mkv"},
                                      {"24.vob", "c.mp4"}}) {
    correct(input, output);
    EXPECT_TRUE(ffmpeg("-i " + output + " -f s32le -") == ffmpeg("-i " + input + " -f s32le -")) << output;
  }
  EXPECT_EQ(probe("a.MTS", "stream=codec_name", "a").substr(0, 10), "pcm_bluray");
  const std::string packets = file_content(path() / "a.MTS");
  for (std::size_t at = 4; at < packets.size(); at += 192) ASSERT_EQ(packets[at], 'G') << at;
}

TEST_F(Containers, TheTypeThatARefusalNamesWorks) {
  ffmpeg(bars + tone + "-c:v libx264 -c:a pcm_bluray disc.m2ts -c:a adpcm_ima_qt adpcm.mov -c:a aac turned.mp4");
  turn_clockwise("turned.mp4");
  for (const std::string input : {"disc.m2ts", "adpcm.mov", "turned.mp4"}) {
    const std::string message = refusal<UsageError>(input, "out.webm");
    const std::size_t from = message.find("use .") + 4;
    const std::string output = input + message.substr(from, message.find(',', from) - from);
    correct(input, output);
    EXPECT_TRUE(ffmpeg("-i " + output + " -f s16le -").ends_with(ffmpeg("-i " + input + " -f s16le -"))) << output;
  }
}

TEST_F(Containers, TheColourModelIsKept) {
  ffmpeg(bars + "yuv.mp4 -c:v libx264rgb rgb.mp4");
  correct("rgb.mp4", "out.mp4");
  EXPECT_EQ(probe("out.mp4", "stream=codec_name,pix_fmt"), "h264 gbrp");

  settings.geometry.view.size = Size{161, 121};
  correct("yuv.mp4", "odd.mp4");
  EXPECT_EQ(probe("odd.mp4", "stream=codec_name,width,pix_fmt"), "vp9 161 yuv420p");
  EXPECT_THAT(log(), AllOf(HasSubstr("libx264 cannot hold yuv420p at the odd size"), HasSubstr("coding with libvpx")));
  settings.encode.codec = "h264";
  EXPECT_THAT(refusal<UsageError>("yuv.mp4", "named.mp4"), HasSubstr("choose an even --size"));
}

TEST_F(Containers, AQuantiserIsObeyedOrRefused) {
  ffmpeg(bars + "in.mp4");
  settings.encode.codec_options = {{"q", "20"}};
  for (const char* codec : {"", "libx265", "libvpx-vp9"}) {
    settings.encode.codec = codec;
    EXPECT_THAT(refusal<BadCodecOption>("in.mp4", "out.mp4"), HasSubstr("ignores --codec-option q; use crf"));
  }
  settings.encode.codec = "mpeg4";
  correct("in.mp4", "coarse.mp4");
  settings.encode.codec_options = {{"q", "3"}};
  correct("in.mp4", "fine.mp4");
  EXPECT_GT(worst_psnr("fine.mp4", "in.mp4"), worst_psnr("coarse.mp4", "in.mp4") + 5);
}

TEST_F(Containers, OverlappingCuesKeepTheirTimesInMp4) {
  write("text.srt",
        "1\n00:00:00,040 --> 00:00:00,200\n<i>One</i>\n\n2\n00:00:00,120 --> 00:00:00,280\nTwo, too\n\n"
        "3\n00:00:00,320 --> 00:00:00,360\nThree\n\n");
  ffmpeg(bars + "-i text.srt -c:s srt in.mkv");
  correct("in.mkv", "out.mp4");
  std::string cues = ffmpeg("-i out.mp4 -c:s text -f srt -");
  std::erase(cues, '\r');
  EXPECT_EQ(cues,
            "1\n00:00:00,040 --> 00:00:00,120\nOne\n\n2\n00:00:00,120 --> 00:00:00,200\nOne\nTwo, too\n\n"
            "3\n00:00:00,200 --> 00:00:00,280\nTwo, too\n\n4\n00:00:00,320 --> 00:00:00,360\nThree\n\n");
}

TEST_F(Containers, TooManyCuesAtOnceAreRefusedForMp4) {
  std::string text;
  for (int i = 1; i <= 33; ++i) text += fmt::format("{0}\n00:00:00,{0:03} --> 00:00:00,300\nLine {0}\n\n", i);
  write("text.srt", text);
  ffmpeg(bars + "-i text.srt -c:s srt in.mkv");
  EXPECT_THAT(refusal<UsageError>("in.mkv", "out.mp4"), HasSubstr("over 32 subtitles at once"));
  correct("in.mkv", "out.mkv");
}

TEST_F(Containers, AVideoInOneAvifFileIsAnAnimation) {
  ffmpeg(bars + "-frames:v 3 -c:v libx264 in.mp4");
  correct("in.mp4", "out.avif");
  EXPECT_THAT(split(probe("out.avif", "stream=nb_read_frames")), testing::Contains("3"));
}

TEST_F(Containers, AnMp4BeginsWithItsIndex) {
  ffmpeg(bars + tone + "in.mp4 -c:v mjpeg in.mov");
  for (const std::string type : {".mp4", ".mov"}) {
    correct("in" + type, "out" + type);
    const std::string content = file_content(path() / ("out" + type));
    EXPECT_LT(content.find("moov"), content.find("mdat"));
    EXPECT_GE(worst_psnr("out" + type, "in" + type), 40);
  }
}

TEST_F(Containers, TheMatrixOfUntaggedHdVideoIsNamedAndCanBeChosen) {
  write_lens("lens.yaml", 0, {1280, 16});
  const std::string red =
      "-f lavfi -i color=0xc86432:s=1280x16:d=0.04,format=rgb24 -qp 0 -vf "
      "scale=out_color_matrix=bt709,format=yuv444p,setparams=colorspace=";
  ffmpeg(red + "unknown in.mp4");
  ffmpeg(red + "bt709 tagged.mp4");
  settings.overwrite = true;
  EXPECT_THAT(attempt("tagged.mp4", "out.png").omissions, IsEmpty());
  EXPECT_THAT(attempt("in.mp4", "out.mp4").omissions, IsEmpty());
  for (const char* output : {"out.jpg", "out.png"}) {
    EXPECT_THAT(attempt("in.mp4", output).omissions, ElementsAre(AllOf(HasSubstr("BT.601"), HasSubstr("--matrix"))));
  }
  EXPECT_LT(static_cast<std::uint8_t>(pixels("out.png", "rgb24").at(0)), 196);

  settings.matrix = ColorMatrix::bt709;
  EXPECT_THAT(attempt("in.mp4", "out.png").omissions, IsEmpty());
  for (int c = 0; c < 3; ++c) EXPECT_NEAR(static_cast<std::uint8_t>(pixels("out.png", "rgb24").at(c)), 200 >> c, 2);
  correct("in.mp4", "out.mp4");
  EXPECT_EQ(probe("out.mp4", "stream=color_space"), "bt709");
}

TEST_F(Containers, AVideosXmpIsNamedWhenLeftOut) {
  ffmpeg(bars + "in.mp4 in.mov");
  correct("in.mp4", "plain.mp4");
  EXPECT_THAT(log(), Not(HasSubstr("XMP")));
  for (const std::string input : {"in.mp4", "in.mov"}) {
    tool("exiftool -overwrite_original -XMP:Rating=4 " + input);
    correct(input, "out-" + input);
    EXPECT_THAT(log(), HasSubstr(input + ": leaving out its XMP"));
    EXPECT_EQ(probe("out-" + input, "format_tags=xmp"), "");
  }
}

TEST_F(Containers, ARateThatMxfLacksIsNamedAsTheCause) {
  ffmpeg(bars + "in.mxf");
  settings.selection.every = 2;
  EXPECT_THAT(refusal<UsageError>("in.mxf", "out.mxf"),
              testing::EndsWith("cannot hold 12.5 frames a second; use .mkv or .mov"));
  correct("in.mxf", "out.mov");
  EXPECT_EQ(probe("out.mov", "frame=pts_time").substr(0, 17), "0.000000 0.080000");
}

TEST_F(Containers, AVeryShortHevcClipHasSoundTimes) {
  ffmpeg(bars + "-frames:v 2 in.y4m");
  settings.encode.codec = "libx265";
  correct("in.y4m", "out.mp4");
  EXPECT_EQ(probe("out.mp4", "packet=pts_time"), "0.000000 0.040000");
}

}  // namespace
}  // namespace undistort::test
