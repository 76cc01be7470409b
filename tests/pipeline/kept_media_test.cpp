// With default settings and a lens that changes nothing, an output must be its input over again.

#include <cmath>
#include <nlohmann/json.hpp>

#include "tests/pipeline/file_fixture.h"

namespace undistort::test {
namespace {

class KeptFixture : public FileFixture {
 protected:
  // All that ffprobe can tell of a file that recoding need not change.
  std::string description(const std::string& file) const {
    const std::string report = tool(
        "ffprobe -v error -of json -show_data_hash crc32 -show_entries "
        "stream=codec_name,width,height,sample_aspect_ratio,pix_fmt,color_range,color_space,color_transfer,"
        "color_primaries,chroma_location,field_order,start_time,sample_rate,channels,initial_padding:"
        "stream_disposition=default,attached_pic:stream_tags=language,title,timecode,filename:stream_side_data="
        "rotation:"
        "format_tags=title,creation_time,firmware:chapter=start_time,end_time:chapter_tags:"
        "frame=media_type,stream_index,pts_time,interlaced_frame,top_field_first:packet=codec_type,stream_index,pts_"
        "time,data_hash " +
        file);
    nlohmann::json all = nlohmann::json::parse(report);
    std::vector<std::string> lines;
    for (nlohmann::json& item : all.at("packets_and_frames")) {
      item.erase("side_data_list");
      if (item.value("codec_type", "") != "video") lines.push_back(item.dump());
    }
    std::ranges::sort(lines);  // Streams may be interleaved otherwise.
    for (nlohmann::json& stream : all.at("streams")) {
      for (const nlohmann::json& data : stream["side_data_list"]) stream.update(data);
      stream.erase("side_data_list");
      lines.push_back(stream.dump());
    }
    return fmt::format("{}\n{}\n{}\n", fmt::join(lines, "\n"), all.at("chapters").dump(), all.at("format").dump());
  }

  void expect_kept(const std::string& input, bool lossless = false) {
    const std::string output = "out" + std::filesystem::path(input).extension().string();
    correct(input, output);
    EXPECT_EQ(description(output), description(input));
    EXPECT_GE(worst_psnr(output, input), lossless ? INFINITY : 40);
  }
};

struct MediaKind {
  const char* name;
  const char* extension;
  std::string arguments;
  bool lossless = false;
};

void PrintTo(const MediaKind& kind, std::ostream* out) { *out << kind.arguments; }

const std::string with_tone = MediaFolder::tone + "-c:v libx264 -bf 2 ";
// More than 256 levels, so that a detour through 8 bits would show.
const std::string deep_ramps = "-vf format=gbrp16le,geq=r=X*409:g=Y*541:b=X*Y+N*77";
const std::string alpha_ramp = "-vf format=gbrap,geq=r='r(X,Y)':g='g(X,Y)':b='b(X,Y)':a=X";
const std::string bt709_tags = "setparams=color_primaries=bt709:color_trc=bt709:colorspace=bt709:range=tv";

const std::vector<MediaKind> media_kinds = {
    {"b_frames_and_aac", "mp4", with_tone + "-vf " + bt709_tags},
    {"variable_rate", "mp4",
     with_tone + "-vf settb=1/90000,setpts=PTS+N*N*630 -fps_mode passthrough -enc_time_base:v 1/90000"},

    {"late_start", "ts", with_tone + "-c:a aac -output_ts_offset 3600"},
    {"no_timestamps", "h264", "-r 30 -bf 2"},
    {"single_frame", "mp4", "-frames:v 1"},
    {"odd_size", "mkv", "-vf scale=161:121 -c:v ffv1 -pix_fmt yuv420p", true},
    {"anamorphic", "mp4", "-vf setsar=4/3"},
    {"interlaced_mpeg2", "ts", "-vf setfield=tff -c:v mpeg2video -q:v 4 -flags:v +ilme+ildct"},
    {"interlaced_h264", "mp4", "-vf setfield=bff -flags:v +ilme+ildct"},
    {"full_range_mjpeg", "avi", "-c:v mjpeg -q:v 5 -pix_fmt yuvj422p"},
    {"prores_with_timecode", "mov",
     MediaFolder::tone + deep_ramps + ",format=yuv422p10le," + bt709_tags +
         " -c:v prores -profile:v 3 -timecode 01:02:03:04 -c:a pcm_s24le"},
    {"gray16", "mkv", deep_ramps + " -c:v ffv1 -pix_fmt gray16le", true},
    {"full_chroma", "mp4", "-pix_fmt yuv444p"},
    {"lossless_h264", "mp4", "-qp 0", true},
    {"raw_bgr", "avi", "-c:v rawvideo -pix_fmt bgr24", true},
    {"raw_uyvy", "mov", "-c:v rawvideo -pix_fmt uyvy422", true},
    {"png_with_alpha", "mov", alpha_ramp + " -c:v png -pix_fmt rgba", true},
    {"yuv4mpeg", "y4m", "-vf setsar=8/9 -r 24000/1001", true},
    {"vp9_and_opus", "webm", MediaFolder::tone + "-c:v libvpx-vp9 -deadline realtime -c:a libopus"},
    {"mpeg4", "avi", MediaFolder::tone + "-c:v mpeg4 -q:v 3 -c:a pcm_s16le"},
    {"mxf", "mxf", MediaFolder::tone + "-q:v 3"},
    {"av1", "mkv", "-c:v libaom-av1 -cpu-used 8 -frames:v 3"},
    {"makers_tags", "mp4", "-metadata firmware=H22 -metadata title=Ride -movflags use_metadata_tags"},
    {"still_8_bit", "png", "-frames:v 1 -pix_fmt rgb24", true},
    {"still_16_bit", "png", deep_ramps + " -frames:v 1 -pix_fmt rgb48be", true},
    {"still_16_bit_tiff", "tiff", deep_ramps + " -frames:v 1 -pix_fmt rgb48le", true},
    {"still_jpeg", "jpg", "-frames:v 1 -q:v 2"},
    {"animated_png", "png", "-f apng", true},
};

class KeptMedia : public KeptFixture, public testing::WithParamInterface<MediaKind> {};

TEST_P(KeptMedia, ComesOutAsItWentIn) {
  const std::string input = std::string("in.") + GetParam().extension;
  ffmpeg(bars + GetParam().arguments + " " + input);
  if (GetParam().name == std::string("odd_size")) write_lens("lens.yaml", 0, {161, 121});
  expect_kept(input, GetParam().lossless);
}

INSTANTIATE_TEST_SUITE_P(, KeptMedia, testing::ValuesIn(media_kinds), case_name);

using Kept = KeptFixture;

TEST_F(Kept, TheNtscRateExactly) {
  ffmpeg(bars + "-r 30000/1001 in.mp4");
  expect_kept("in.mp4");
  EXPECT_EQ(probe("out.mp4", "stream=r_frame_rate,avg_frame_rate"), "30000/1001 30000/1001");
}

TEST_F(Kept, AnEditListStillHidesItsPreRoll) {
  ffmpeg(bars + with_tone + "whole.mp4");
  ffmpeg("-ss 0.16 -i whole.mp4 -c copy in.mp4");
  expect_kept("in.mp4");
  EXPECT_EQ(probe("out.mp4", "stream=nb_read_frames", "v"), "6");
}

TEST_F(Kept, TheRotationFlagOverStoredPixels) {
  ffmpeg(bars + "in.mp4");
  turn_clockwise("in.mp4");
  expect_kept("in.mp4");
  EXPECT_EQ(probe("out.mp4", "stream=width,height:stream_side_data=rotation"), "160 120 -90");
}

TEST_F(Kept, TracksLanguagesChaptersAndAttachments) {
  write("text.srt", "1\n00:00:00,100 --> 00:00:00,300\nOne\n");
  write("chapters.txt",
        ";FFMETADATA1\ntitle=Feature\n[CHAPTER]\nTIMEBASE=1/10\nSTART=0\nEND=2\ntitle=First\n"
        "[CHAPTER]\nTIMEBASE=1/10\nSTART=2\nEND=4\ntitle=Second\n");
  ffmpeg(bars + tone + tone +
         "-i text.srt -i chapters.txt -map 0 -map 1 -map 2 -map 3 -map_metadata 4 -c:a:0 aac -c:a:1 flac "
         "-c:s srt -disposition:a:0 0 -disposition:a:1 default -metadata:s:a:1 language=fra -metadata:s:s language=deu "
         "-attach text.srt -metadata:s:t mimetype=text/plain in.mkv");
  expect_kept("in.mkv");
  EXPECT_EQ(probe("out.mkv", "stream=codec_type:chapter_tags"), "video audio audio subtitle attachment First Second");
}

TEST_F(Kept, ACoverThatIsLargerThanTheFilm) {
  ffmpeg(bars + "-vf scale=200:200 -frames:v 1 cover.jpg");
  ffmpeg(bars + "-i cover.jpg -map 0 -map 1 -c:v:1 copy -disposition:v:1 attached_pic in.mp4");
  expect_kept("in.mp4");
  correct("in.mp4", "out.mkv");
  for (const std::string output : {"out.mp4", "out.mkv"}) {
    EXPECT_EQ(ffmpeg("-i " + output + " -map 0:v:1 -c copy -f data -"), file_content(path() / "cover.jpg")) << output;
  }
}

TEST_F(Kept, Hdr10) {
  ffmpeg(bars + deep_ramps +
         ",format=yuv420p10le,setparams=color_primaries=bt2020:color_trc=smpte2084:colorspace=bt2020nc:range=tv "
         "-c:v libx265 -preset ultrafast -x265-params log-level=none:max-cll=1000,400:"
         "master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,1) in.mp4");
  correct("in.mp4", "out.mp4");
  EXPECT_EQ(probe("out.mp4", "stream=codec_name,pix_fmt,color_space,color_transfer,color_primaries"),
            "hevc yuv420p10le bt2020nc smpte2084 bt2020");
  EXPECT_GE(worst_psnr("out.mp4", "in.mp4"), 40);
  // In the bitstream itself, which is all that a transport stream has.
  correct("in.mp4", "out.ts");
  EXPECT_THAT(probe("out.ts", "frame_side_data=red_x,green_y,max_luminance,max_content,max_average"),
              AllOf(HasSubstr("34000/50000 34500/50000 10000000/10000"), HasSubstr("1000 400")));
}

TEST_F(Kept, AlphaInWebm) {
  ffmpeg(bars + alpha_ramp + " -frames:v 2 -c:v libvpx-vp9 -deadline realtime -pix_fmt yuva420p in.webm");
  correct("in.webm", "out.webm");
  const std::string alpha = ffmpeg("-c:v libvpx-vp9 -i out.webm -vf alphaextract -f rawvideo -pix_fmt gray -");
  EXPECT_NEAR(static_cast<std::uint8_t>(alpha.at(100)), 100, 3);
  settings.encode.codec = "vp9";
  EXPECT_THAT(refusal<UsageError>("in.webm", "out.mp4"), AllOf(HasSubstr("cannot hold alpha"), HasSubstr(".mkv")));
}

}  // namespace
}  // namespace undistort::test
