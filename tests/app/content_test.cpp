// Depth and labels through the commands.

#include "tests/app/batch/batch_fixture.h"

namespace undistort::test {
namespace {

class ContentCommands : public BatchFixture {
 protected:
  // Expressions for ffmpeg's geq filter. Labels are blank in their first two frames.
  static inline const std::string ids = "'gte(N,2)*(7*gt(X,70)+16*gt(Y,50))'";
  static inline const std::string millimetres = "'if(lt(hypot(X-80,Y-60),20),0,2000)'";
  static inline const std::string grain = "'128+100*sin(X/5)*cos(Y/4)+20*random(0)'";

  void draw(const std::string& values, const std::string& layout, const std::string& output, int frames = 4) const {
    std::filesystem::create_directories((path() / split(output).back()).parent_path());
    ffmpeg(fmt::format("-f lavfi -i nullsrc=s=160x120,format={},geq=lum={}:interpolation=n -frames:v {} {}", layout,
                       values, frames, output));
  }
  Outcome command(const std::string& arguments, std::string_view input = {}) const {
    std::vector<std::string> words = split(arguments + " -c lens.yaml --overwrite");
    words.insert(words.begin(), undistort_program());
    return Process(words, input, path()).wait();
  }
  std::string succeed(const std::string& arguments, std::string_view input = {}) const {
    const Outcome outcome = command(arguments, input);
    EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
    return outcome.err;
  }
  std::size_t count_values(const std::string& file, const std::string& layout = "gray") const {
    const std::string bytes = pixels(file, layout);
    const std::size_t step = layout == "gray" ? 1 : layout == "rgb24" ? 3 : 2;
    std::set<std::string> values;
    for (std::size_t at = 0; at < bytes.size(); at += step) values.insert(bytes.substr(at, step));
    return values.size();
  }
  static std::ptrdiff_t count_verdicts(const std::string& log) {
    return std::ranges::count_if(split(log, '\n'),
                                 [](const std::string& line) { return line.find("--content") != line.npos; });
  }
};

TEST_F(ContentCommands, ASequenceOrAStreamIsJudgedOncePastItsBlankBeginning) {
  draw(ids, "gray", "a/%d.png");
  draw(ids, "gray", "-c:v ffv1 a.mkv");
  EXPECT_EQ(count_verdicts(succeed("file a/%d.png -o b/%d.png")), 1);
  EXPECT_EQ(count_values("b/%d.png"), 4);
  EXPECT_THAT(succeed("file a.mkv -o b.mkv"), HasSubstr("a.mkv: taken for labels"));
  EXPECT_EQ(count_values("b.mkv"), 4);
  EXPECT_EQ(count_verdicts(succeed("live a.mkv -o c.mkv --codec ffv1")), 1);
  EXPECT_EQ(count_values("c.mkv"), 4);
  succeed("batch a.mkv -o out");
  EXPECT_EQ(count_values("out/a.mkv"), 4);
}

TEST_F(ContentCommands, AGivenFilterOrContentIsObeyed) {
  draw(ids, "gray", "a/%d.png");
  for (const std::string option : {"--interp cubic", "--content picture", "--content labels --interp linear"}) {
    EXPECT_EQ(count_verdicts(succeed("file a/4.png -o b.png " + option)), 0);
    EXPECT_GT(count_values("b.png"), 10) << option;
  }
  ffmpeg("-i a/4.png -pix_fmt rgb24 coloured.png");
  succeed("file coloured.png -o b.png --content labels");
  EXPECT_EQ(count_values("b.png", "rgb24"), 4);
}

TEST_F(ContentCommands, APhotographComesOutAsWithTheCubicFilter) {
  draw(grain, "gray", "mask.png", 1);
  EXPECT_THAT(succeed("file mask.png -o a.png"), HasSubstr("taken for a picture"));
  succeed("file mask.png -o b.png --interp cubic");
  EXPECT_EQ(content("a.png"), content("b.png"));
}

TEST_F(ContentCommands, LabelsKeepTheirPaletteOrTheirOneBit) {
  draw(ids, "gray", "a/%d.png");
  ffmpeg("-i a/4.png -lavfi split[a][b];[a]palettegen[p];[b][p]paletteuse pal8.png");
  ffmpeg("-i a/4.png -vf lut=c0='255*gt(val,10)' -pix_fmt monob monob.png");
  for (const std::string layout : {"pal8", "monob"}) {
    succeed("file " + layout + ".png -o b.png");
    EXPECT_EQ(probe("b.png", "stream=pix_fmt"), layout);
    EXPECT_EQ(count_values("b.png", "rgb24"), count_values(layout + ".png", "rgb24"));
  }
}

TEST_F(ContentCommands, GuessedDepthInATurnedViewIsAskedAbout) {
  draw(millimetres, "gray16", "a/%d.png", 1);
  draw(millimetres, "gray16", "-c:v ffv1 a.mkv");
  for (const std::string job : {"file a/1.png -o b.png", "file a/1.png -o b.png --interp nearest",
                                "file a.mkv -o b.mkv", "batch a -o out", "live a.mkv -o null"}) {
    const Outcome asked = command(job + " --rotate 5,0,0");
    EXPECT_EQ(asked.exit_code, 2) << job;
    EXPECT_THAT(asked.err, HasSubstr("--content depth"));
  }
  EXPECT_THAT(names(), ElementsAre("a", "a.mkv", "lens.yaml"));
  succeed("file a/1.png -o b.png --rotate 0,0,5");
  EXPECT_EQ(count_values("b.png", "gray16le"), 2);
  succeed("file a/1.png -o b.png --rotate 5,0,0 --content labels");
  EXPECT_EQ(count_values("b.png", "gray16le"), 2);
  succeed("file a/1.png -o b.png --rotate 5,0,0 --content depth");
  EXPECT_GT(count_values("b.png", "gray16le"), 100);
  succeed("live a.mkv -o b.mkv --codec ffv1 --rotate 5,0,0 --content depth");
  EXPECT_EQ(pixels("b.mkv", "gray16le").substr(0, 2UL * 160 * 120), pixels("b.png", "gray16le"));
}

TEST_F(ContentCommands, ABatchJudgesEachFolderAndFormatAlikeInEveryShard) {
  draw(ids, "gray", "in/a/%d.png");
  draw(millimetres, "gray16", "in/a/z%d.png", 2);
  draw(grain, "gray", "in/b/%d.png", 2);
  draw(ids, "gray", "in/b/%d_mask.png");
  for (const std::string shard : {"0/2", "1/2"}) {
    EXPECT_EQ(count_verdicts(succeed("batch in -o out --shard " + shard)), 4);
  }
  EXPECT_EQ(count_values("out/a/%d.png"), 4);
  EXPECT_EQ(count_values("out/a/z%d.png", "gray16le"), 2);
  EXPECT_EQ(count_values("out/b/%d_mask.png"), 4);
  // Only what is not a picture depends on the verdict, and so is made again without it.
  EXPECT_THAT(finish("in -c lens.yaml"), ElementsAre(Pair("unchanged", 12)));
  EXPECT_THAT(finish("in -c lens.yaml --interp cubic"), ElementsAre(Pair("done", 10), Pair("unchanged", 2)));
}

TEST_F(ContentCommands, AManifestGivesEachGroupItsContentAndAChangeOfItIsRedone) {
  draw(millimetres, "gray16", "a/1.png", 1);
  for (const auto& [kind, is_measured_again] : {std::pair{"labels", false}, {"depth", true}}) {
    put("jobs.yaml", fmt::format("version: 1\ngroups:\n- {{input: a, rotate: [5, 0, 0], content: {}}}\n", kind));
    EXPECT_THAT(finish("--manifest jobs.yaml -c lens.yaml"), ElementsAre(Pair("done", 1)));
    EXPECT_EQ(count_values("out/a/1.png", "gray16le") > 2, is_measured_again);
  }
}

TEST_F(ContentCommands, ADataSetTakesNoTurnedViewFromACameraFile) {
  put_pictures({"scene/1.png"});
  put("scene/transforms.json", R"({"fl_x": 128, "fl_y": 128, "cx": 80, "cy": 60, "w": 160, "h": 120, "k1": -0.2,
    "frames": [{"file_path": "1.png", "transform_matrix": [[1,0,0,0],[0,1,0,0],[0,0,1,0],[0,0,0,1]]}]})");
  succeed("file scene/1.png -o turned.png --rotate 5,0,0");
  succeed("file scene/1.png -o straight.png");
  expect_refusal("scene -o out --view turned.png.camera.yaml", "keeps its poses");
  EXPECT_THAT(finish("scene --view straight.png.camera.yaml"), ElementsAre(Pair("done", 2)));
}

}  // namespace
}  // namespace undistort::test
