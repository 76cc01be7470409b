#include <sys/stat.h>

#include "tests/app/batch/batch_fixture.h"

namespace undistort::test {
namespace {

using BatchInputs = BatchFixture;

TEST_F(BatchInputs, EachOutputIsTheOneThatFileMakes) {
  put_pictures({"in/a.jpg", "in/deep/er/b.png", "in/deep/c.tiff", "in/xmp.jpg"});
  tool("exiftool -q -overwrite_original -FocalLength=20 -Orientation#=3 -Artist=me in/a.jpg in/deep/er/b.png");
  tool("exiftool -q -overwrite_original -XMP:Title=wall in/xmp.jpg");
  ffmpeg(bars + tone + "in/clip.mp4");
  put("in/action.360", content("in/clip.mp4"));
  put("in/notes.txt", "words");
  put("in/._a.jpg", "a resource fork");
  ffmpeg(tone + "in/sound.m4a");

  EXPECT_EQ(finish("in -c lens.yaml --view full --masks"), (Counts{{"done", 6}, {"skipped", 3}}));
  for (const std::string name : {"a.jpg", "xmp.jpg", "deep/er/b.png", "deep/c.tiff", "clip.mp4", "action.360"}) {
    const std::string alone = "alone" + name.substr(name.rfind('.'));
    correct_alone(fmt::format("in/{} -c lens.yaml --view full --mask mask.png -o {}", name, alone));
    EXPECT_TRUE(content("out/" + name) == content(alone)) << name;
  }
  const nlohmann::json cameras = report().back()["cameras"];
  EXPECT_EQ(camera_files().size(), 1);
  EXPECT_EQ(content(cameras[0]), content("alone.jpg.camera.yaml"));
  EXPECT_TRUE(content(cameras[1]) == content("mask.png"));
}

TEST_F(BatchInputs, EachSizeOfPictureHasItsCameraFile) {
  put_numbered("in/small", 2);
  put_numbered("in/large", 2, "320x240");
  finish("in -c lens.yaml");
  EXPECT_EQ(camera_files().size(), 2);
  EXPECT_THAT(content(report().front()["cameras"][0]), HasSubstr("image_width: 320"));
  EXPECT_THAT(content(report().back()["cameras"][0]), HasSubstr("image_width: 160"));
}

TEST_F(BatchInputs, BadFilesCostOnlyThemselvesAndShowNoOthersPixels) {
  put_numbered("in", 4);
  put("in/cut.jpg", content("in/1.jpg").substr(0, content("in/1.jpg").size() / 2));
  put("in/empty.png", "");
  put("in/noise.mp4", std::string(5000, 'x'));
  put_numbered("in/square", 1, "100x100");
  std::filesystem::create_symlink("nowhere", path() / "in/dangling.jpg");
  ASSERT_EQ(mkfifo((path() / "in/pipe.jpg").c_str(), 0600), 0);

  EXPECT_EQ(finish("in -c lens.yaml --jobs 1", 3), (Counts{{"damaged", 1}, {"done", 4}, {"failed", 5}}));
  EXPECT_THAT(outputs(), ElementsAre("1.jpg", "2.jpg", "3.jpg", "4.jpg", "cut.jpg"));
  correct_alone("in/cut.jpg -c lens.yaml -o alone.jpg");
  EXPECT_TRUE(content("out/cut.jpg") == content("alone.jpg"));
  EXPECT_THAT(report().back()["message"].get<std::string>(),
              AllOf(HasSubstr("square/1.jpg"), HasSubstr("aspect ratio")));
  EXPECT_EQ(finish("in -c lens.yaml", 3), (Counts{{"damaged", 1}, {"failed", 5}, {"unchanged", 4}}));
}

TEST_F(BatchInputs, NamesStayText) {
  const std::set<std::string> odd = {"a b.jpg",    "line\nbreak.jpg", "%04d.jpg",
                                     "-c.jpg",     "\xe9t\xe9.jpg",   "12:30/é.jpg",
                                     "{}\"\\.jpg", "x.partial.jpg",   std::string(251, 'n') + ".jpg"};
  std::string list;
  for (const std::string& name : odd) {
    put_pictures({"in/" + name});
    list += "in/" + name + '\0';
  }
  EXPECT_EQ(split(run("in -c lens.yaml -o out --dry-run").out, '\n').size(), odd.size());
  EXPECT_FALSE(std::filesystem::exists(path() / "out"));
  EXPECT_EQ(finish("in -c lens.yaml"), (Counts{{"done", 9}}));
  EXPECT_EQ(outputs(), odd);
  EXPECT_EQ(report().back()["input_hex"], "696e2fe974e92e6a7067");
  EXPECT_EQ(finish("in -c lens.yaml"), (Counts{{"unchanged", 9}}));
  finish("--list - -c lens.yaml", 0, list);
  EXPECT_EQ(outputs("out/in"), odd);
}

TEST_F(BatchInputs, AListKeepsItsPathsInsideTheOutput) {
  put_pictures({"in/a/1.jpg", "in/b/1.jpg", "in/c/1.jpg"});
  put("list", "\xEF\xBB\xBFin/a/1.jpg \r\n \r\n./in/a/1.jpg\r\n" + (path() / "in/b").string() + "\r\n../" +
                  path().filename().string() + "/in/c/1.jpg\r\nin/gone.jpg");
  EXPECT_EQ(finish("--list list -c lens.yaml", 3), (Counts{{"done", 3}, {"failed", 1}}));
  EXPECT_THAT(outputs(), ElementsAre("b/1.jpg", "c/1.jpg", "in/a/1.jpg"));
}

TEST_F(BatchInputs, OutputsAreNotReadBackAndLinksAreFollowedOnce) {
  put_pictures({"in/a.jpg", "elsewhere/b.jpg"});
  std::filesystem::create_symlink("../elsewhere", path() / "in/linked");
  std::filesystem::create_symlink(".", path() / "in/loop");
  std::filesystem::create_symlink("first/linked", path() / "in/back");
  for (int round = 0; round < 2; ++round) EXPECT_EQ(run("in -c lens.yaml -o in/first").exit_code, 0);
  EXPECT_THAT(outputs("in/first"), ElementsAre("a.jpg", "linked/b.jpg"));
  std::filesystem::remove(path() / "in/back");
  EXPECT_EQ(run("in -c lens.yaml -o in/second").exit_code, 0);
  EXPECT_EQ(outputs("in/second"), outputs("in/first"));
}

TEST_F(BatchInputs, FoldersThatLinkToEachOtherAreReadOnceUnderTheirOwnNames) {
  const std::vector<std::string> folders = {"in/a", "in/b", "in/c", "far/d", "far/e"};
  for (const std::string& folder : folders) put_pictures({folder + "/x.jpg"});
  for (const std::string& folder : folders) {
    for (const std::string& other : folders) {
      std::filesystem::create_symlink("../../" + other, path() / folder / (std::string("to-") + other.back()));
    }
  }
  EXPECT_EQ(finish("in -c lens.yaml"), (Counts{{"done", 5}, {"skipped", 23}}));
  EXPECT_THAT(outputs(), ElementsAre("a/to-d/x.jpg", "a/to-e/x.jpg", "a/x.jpg", "b/x.jpg", "c/x.jpg"));
  std::filesystem::create_directory(path() / "out/a/to-b");
  EXPECT_THAT(run("in -c lens.yaml -o out").err, HasSubstr("in/a/to-b: is read only as in/b"));
}

TEST_F(BatchInputs, AManifestThatWouldBlowUpIsRefused) {
  const auto times = [](int count, const std::string& text) {
    return fmt::format("{}", fmt::join(std::vector(count, text), ""));
  };
  for (int i = 0; i < 10; ++i) put_pictures({fmt::format("in/{}/a.jpg", i)});
  for (const auto& [groups, cause] : std::map<std::string, std::string>{
           {"{input: '" + times(40, "{a,b}") + "'}", "100,000 names"},
           {"{input: [&p 'in/{0," + times(4, "{0,1,2,3,4,5,6,7,8,9,x}") + "}'" + times(10, ", *p") + "]}",
            "100,000 names"},
           {times(5000, "[") + times(5000, "]"), "nested too deeply"},
           {"{input: '" + times(2000, "{") + times(2000, "}") + "'}", "pairs of braces"},
           {"{input: 'in/" + times(12, "*/../") + "x'}", "100,000 folders"},
           {"&g {input: [&p " + times(1000, "p") + times(200, ", *p") + "]}" + times(200, ", *g"), "aliases"}}) {
    put("m.yaml", "version: 1\ngroups: [" + groups + "]");
    expect_refusal("--manifest m.yaml -c lens.yaml -o out", cause);
  }
}

TEST_F(BatchInputs, RefusesBeforeAnyWork) {
  put_pictures({"a/x.jpg", "a/x.png", "b/x.jpg", "c/x.png/y.jpg", "taken/x.jpg", "d/sub/x.jpg"});
  put("text/notes.txt", "a/x.jpg");
  std::filesystem::create_directory(path() / "leaky");
  std::filesystem::create_symlink("../b", path() / "leaky/sub");
  expect_refusal("a b -c lens.yaml -o out", "a/x.jpg and b/x.jpg would both go to out/x.jpg");
  expect_refusal("a -c lens.yaml -o out --still-type jpg", "out/x.jpg; let them keep their types");
  put("empty", "");
  expect_refusal("--list empty -c lens.yaml -o out", "the list names no");
  expect_refusal("a c -c lens.yaml -o out", "would both go to out/x.png");
  expect_refusal("a -c lens.yaml -o taken", "--overwrite");
  expect_refusal("a -c lens.yaml -o a --overwrite", "never read");
  expect_refusal("d -c lens.yaml -o leaky --overwrite", "leads out of the output folder");
  expect_refusal("a -c lens.yaml -o lens.yaml", "is not a folder");
  expect_refusal("a -c lens.yaml -o out --report lens.yaml", "is an input");
  expect_refusal("a missing -c lens.yaml -o out", "missing: cannot read");
  expect_refusal("text -c lens.yaml -o out", "--list");
  expect_refusal("a -o out", "-c");
  expect_refusal("a -c text/notes.txt -o out", "notes.txt");
  expect_refusal("a -c lens.yaml -o out --fov 500", "--fov");
  expect_refusal("a -c lens.yaml -o out --codec none", "no video encoder");
  expect_refusal("a -c lens.yaml -o out --still-type ../x.png", "--still-type");
  expect_refusal("a -c lens.yaml -o out --shard 2/2", "--shard");
  expect_refusal("a -c lens.yaml -o out --shard 1", "--shard");
  expect_refusal("a -c lens.yaml -o out --timeout nan", "--timeout must be");
}

TEST_F(BatchInputs, CodecOptionsGoToTheFilesThatTakeThem) {
  put_pictures({"in/a.jpg", "in/b.png"});
  ffmpeg(bars + "in/clip.mp4");
  finish("in -c lens.yaml --codec mpeg4 --codec-option q=9 --codec-option quality=40 --video-type mkv");
  EXPECT_THAT(outputs(), ElementsAre("a.jpg", "b.png", "clip.mkv"));
  EXPECT_EQ(probe("out/clip.mkv", "stream=codec_name"), "mpeg4");
  correct_alone("in/a.jpg -c lens.yaml --codec-option quality=40 -o alone.jpg");
  EXPECT_TRUE(content("out/a.jpg") == content("alone.jpg"));
}

TEST_F(BatchInputs, AManifestGivesEachGroupItsOptions) {
  put_pictures({"set [1]/front/12:30.jpg", "set [1]/rear/a.jpg", "set [1]/rear/b.png", "set [1]/side/c.jpg"});
  write_lens("set [1]/rear.yaml", 0.1);
  put("set [1]/side.txt", "side/c.jpg\n");
  put("set [1]/m.yaml", R"(version: 1
groups:
  - input: front
  - input: [rear/*.jpg]
    output: back
    calibration: rear.yaml
    rotate: [0, 0, 5]
    codec_option: {quality: 50}
    no-antialias: true
  - list: side.txt
    still-type: png
    interp: linear
)");
  std::filesystem::create_symlink("set [1]", path() / "[s]et");
  EXPECT_EQ(finish("--manifest [s]et/m.yaml -c lens.yaml --interp lanczos"), (Counts{{"done", 3}}));
  EXPECT_THAT(outputs(), ElementsAre("back/a.jpg", "front/12:30.jpg", "side/c.png"));
  correct_alone("model.jpg -c lens.yaml --interp lanczos -o front.jpg");
  correct_alone("model.jpg -c lens.yaml --interp linear -o side.png");
  correct_alone(
      "model.jpg -c [s]et/rear.yaml --interp lanczos --rotate 0,0,5 --codec-option quality=50 -o back.jpg "
      "--no-antialias");
  EXPECT_TRUE(content("out/front/12:30.jpg") == content("front.jpg"));
  EXPECT_TRUE(content("out/side/c.png") == content("side.png"));
  EXPECT_TRUE(content("out/back/a.jpg") == content("back.jpg"));
}

TEST_F(BatchInputs, AWrongManifestIsNamedWithItsCause) {
  put_pictures({"in/a.jpg"});
  for (const auto& [group, cause] :
       std::map<std::string, std::string>{{"{input: in, output: ../up}", "within the batch's output folder"},
                                          {"{input: in, output: /tmp}", "within the batch's output folder"},
                                          {"{input: in, output: .undistort-batch}", "cannot be called"},
                                          {"{input: in, veiw: full}", "'veiw' is not a key"},
                                          {"{input: in, view: [full, crop]}", "'view' takes one value"},
                                          {"{input: in, <<: {view: full}}", "merge keys"},
                                          {"{input: 'in/**/*.jpg'}", "** is not supported"},
                                          {"{input: in}]\n---\ngroups: [", "several YAML documents"},
                                          {"{input: in, view: full, view: crop}", "twice"},
                                          {"{input: in, interp: best}", "m.yaml: the group at line 2: --interp"},
                                          {"{input: in, gpu: 1}", "whole batch"},
                                          {"{input: 'in/*.png'}", "no file has this name"},
                                          {"{view: full}", "no 'input'"},
                                          {"{input: in", "m.yaml: line"}}) {
    put("m.yaml", "version: 1\ngroups: [" + group + "]");
    expect_refusal("--manifest m.yaml -c lens.yaml -o out", cause);
  }
  put("m.json", R"({"version": 2, "groups": []})");
  expect_refusal("--manifest m.json -o out", "version 2");
}

TEST_F(BatchInputs, AManifestTakesBracesTheHomeFolderAndASizeAsAList) {
  put_pictures({"in/a.jpg", "in/b.jpg", "in/c.jpg", "home/d.jpg"});
  put("m.yaml", "version: 1\ngroups: [{input: ['in/{a,b}.jpg', ~/d.jpg], output: all, size: [80, 60]}]");
  std::vector<std::string> words = command_line("--manifest m.yaml -c lens.yaml -o out");
  words.insert(words.begin(), {"env", "HOME=" + (path() / "home").string()});
  EXPECT_EQ(Process(words, "", path()).wait().exit_code, 0);
  EXPECT_THAT(outputs(), ElementsAre("all/a.jpg", "all/b.jpg", "all/d.jpg"));
  EXPECT_EQ(probe("out/all/a.jpg", "stream=width"), "80");
}

TEST_F(BatchInputs, WhatMayBeMediaIsNeverSkipped) {
  put_pictures({"a.jpg"});
  put("in/a.jfif", content("a.jpg"));
  put("in/b.JPE", content("a.jpg"));
  put("in/code.ts", "export const a = 1;\n");
  put("in/empty.MTS", "");
  put("in/zeroed.ts", std::string(5000, '\0'));
  std::filesystem::create_symlink("unmounted", path() / "in/card");
  ffmpeg(bars + "clip.mp4");
  put("in/z.CR3", content("clip.mp4"));
  patch("in/z.CR3", "isom", "crx ");
  EXPECT_EQ(finish("in -c lens.yaml", 3), (Counts{{"done", 2}, {"failed", 4}, {"skipped", 1}}));
  EXPECT_THAT(outputs(), ElementsAre("a.jfif", "b.JPE"));
  EXPECT_THAT(content("out/undistort-report.jsonl"), HasSubstr("z.CR3: is a"));
}

TEST_F(BatchInputs, OriginalsInAnOutputFolderAreWarnedOf) {
  put_pictures({"in/a.jpg"});
  const std::string inside = "in -c lens.yaml --masks -o in/day";
  for (int round = 0; round < 2; ++round) EXPECT_THAT(run(inside).err, testing::Not(HasSubstr("left out")));
  put_pictures({"in/day/original.jpg"});
  for (const std::string& job : {inside, std::string("in -c lens.yaml -o out")}) {
    EXPECT_THAT(run(job).err, AllOf(HasSubstr("in/day: is left out"), HasSubstr("original.jpg")));
  }
}

TEST_F(BatchInputs, ReportsAndStatisticsReplaceOnlyTheirOwnKind) {
  put_numbered("in", 2);
  put("notes.json", R"({"frames": []})");
  const std::string job = "in -c lens.yaml -o out ";
  for (int round = 0; round < 2; ++round) EXPECT_EQ(run(job + "--report r.jsonl --stats s.json").exit_code, 0);
  expect_refusal(job + "--report notes.json", "--overwrite");
  expect_refusal(job + "--stats notes.json", "--overwrite");
  expect_refusal(job + "--report x.json --stats ./x.json", "both");
  expect_refusal(job + "--overwrite --report out/.undistort-batch/0-of-1.jsonl", "the batch's own");
  expect_refusal(job + "--overwrite --stats out/undistort-report.jsonl", "the batch's own");
  for (const char* shard : {"0/2", "1/2"}) EXPECT_EQ(run(job + "--report r.jsonl --shard " + shard).exit_code, 0);
  EXPECT_NE(report("r-0-of-2.jsonl").at(0)["input"], report("r-1-of-2.jsonl").at(0)["input"]);
  EXPECT_THAT(run(job + "--report /dev/full").err, AllOf(HasSubstr("2 unchanged"), HasSubstr("No space")));
}

}  // namespace
}  // namespace undistort::test
