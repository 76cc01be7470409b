#include <csignal>
#include <list>

#include "tests/app/batch/batch_fixture.h"

namespace undistort::test {
namespace {

class BatchResume : public BatchFixture {
 protected:
  const std::string job = "in -c lens.yaml --backend cpu";
};

TEST_F(BatchResume, OnlyWhatChangedIsDoneAgain) {
  put_numbered("in", 4);
  EXPECT_EQ(finish(job), (Counts{{"done", 4}}));
  const auto written = std::filesystem::last_write_time(path() / "out/4.jpg");
  EXPECT_EQ(finish((path() / "in/").string() + " -c ./lens.yaml --jobs 1 --overwrite"), (Counts{{"unchanged", 4}}));

  std::filesystem::last_write_time(path() / "in/1.jpg", written + std::chrono::nanoseconds(1));
  std::filesystem::remove(path() / "out/2.jpg");
  put("out/3.jpg", "");
  put("in/5.jpg", content("in/1.jpg"));
  EXPECT_EQ(run(job + " -o out --dry-run").out,
            "changed   in/1.jpg -> out/1.jpg\nagain     in/2.jpg -> out/2.jpg\nagain     in/3.jpg -> out/3.jpg\n"
            "unchanged in/4.jpg -> out/4.jpg\nnew       in/5.jpg -> out/5.jpg\n");
  EXPECT_EQ(finish(job), (Counts{{"done", 4}, {"unchanged", 1}}));
  EXPECT_EQ(std::filesystem::last_write_time(path() / "out/4.jpg"), written);

  for (const char* option : {"--interp linear", "--view full", "--codec-option quality=80", "--fov 50", "", "--redo"}) {
    EXPECT_EQ(finish(job + " " + option), (Counts{{"done", 5}})) << option;
  }
  EXPECT_LE(split(content("out/.undistort-batch/0-of-1.jsonl"), '\n').size(), 10);
  EXPECT_EQ(finish(job), (Counts{{"unchanged", 5}}));
  write_lens("lens.yaml", -0.1);
  EXPECT_EQ(finish(job), (Counts{{"done", 5}}));
  correct_alone("in/1.jpg -c lens.yaml -o alone.jpg");
  ASSERT_EQ(camera_files().size(), 1);
  EXPECT_EQ(content("out/" + camera_files()[0]), content("alone.jpg.camera.yaml"));
  std::filesystem::remove(path() / "out" / camera_files()[0]);
  finish(job);
  EXPECT_EQ(camera_files().size(), 1);
}

TEST_F(BatchResume, AnotherInputOfTheSameSizeAndTimeIsNotMistakenForIt) {
  put_pictures({"a/x.bmp", "b/x.bmp"});
  std::filesystem::last_write_time(path() / "b/x.bmp", std::filesystem::last_write_time(path() / "a/x.bmp"));
  finish("a -c lens.yaml");
  expect_refusal("b -c lens.yaml -o out", "out/x.bmp: was made from another input");
  EXPECT_EQ(finish("b -c lens.yaml --overwrite"), (Counts{{"done", 1}}));
}

TEST_F(BatchResume, MovingInputsAndOutputsTogetherResumesAndReplacementsAreCounted) {
  put_numbered("old/in", 3);
  ASSERT_EQ(run("old/in -c lens.yaml -o old/out").exit_code, 0);
  std::filesystem::rename(path() / "old", path() / "new");
  tool("touch -d @1000000000 new/in/1.jpg");
  EXPECT_THAT(run("new/in -c lens.yaml -o new/out").err, HasSubstr("1 done, 2 unchanged, 1 earlier output replaced"));
}

TEST_F(BatchResume, ACameraFileThatTheRunReadsIsKept) {
  put_numbered("in", 1);
  finish(job);
  const std::string view = "out/" + camera_files().at(0);
  EXPECT_EQ(finish(job + " --masks --view " + view), (Counts{{"done", 1}}));
  EXPECT_TRUE(std::filesystem::exists(path() / view));
}

TEST_F(BatchResume, ReplacedFilesKeepTheirPermissions) {
  using std::filesystem::perms;
  put_numbered("in", 1);
  finish(job);
  const std::map<std::string, perms> modes{{"out/1.jpg", perms{0440}}, {"out/undistort-report.jsonl", perms{0666}}};
  for (const auto& [file, mode] : modes) std::filesystem::permissions(path() / file, mode);
  EXPECT_EQ(finish(job + " --redo"), (Counts{{"done", 1}}));
  for (const auto& [file, mode] : modes) EXPECT_EQ(std::filesystem::status(path() / file).permissions(), mode) << file;
}

TEST_F(BatchResume, AnEditedCameraFileIsKeptUnlessOverwritten) {
  put_numbered("in", 1);
  finish(job);
  const std::string camera = "out/" + camera_files().at(0);
  const std::string written = content(camera);
  put(camera, written + "# mine\n");
  EXPECT_THAT(run(job + " -o out --redo").err, HasSubstr(camera + ": has changed since it was made, and is kept"));
  EXPECT_EQ(content(camera), written + "# mine\n");
  finish(job + " --redo --overwrite");
  EXPECT_EQ(content(camera), written);
}

TEST_F(BatchResume, WhatAnOutputLeavesOutStaysInTheReport) {
  put_pictures({"in/b.jpg"});
  ffmpeg(bars + tone + "in/a.mkv");
  for (const std::string status : {"done", "unchanged"}) {
    EXPECT_THAT(run(job + " -o out --video-type y4m").err,
                HasSubstr("2 " + status + ", 1 with part of the input left out"));
    EXPECT_THAT(report().at(0).value("message", ""), HasSubstr("audio"));
    EXPECT_FALSE(report().at(1).contains("message"));
  }
}

TEST_F(BatchResume, AnEditedOutputIsKeptUnlessOverwritten) {
  put_numbered("in", 2);
  finish(job);
  put("out/1.jpg", "retouched");
  expect_refusal(job + " -o out", "has changed since it was made");
  EXPECT_EQ(finish(job + " --overwrite"), (Counts{{"done", 1}, {"unchanged", 1}}));
}

TEST_F(BatchResume, ReadsAJournalOfVersionOneWithATornLine) {
  put("in/a.jpg", "input");
  put("out/a.jpg", "output");
  put("lens.json", R"({"K": [128, 0, 80, 0, 128, 60, 0, 0, 1], "D": [0, 0, 0, 0, 0], "width": 160, "height": 120})");
  tool("touch -d @1000000000 in/a.jpg");
  put("out/.undistort-batch/0-of-1.jsonl",
      R"({"bytes":6,"cameras":[],"damage":"","fingerprint":"357fa5435062f1363f67bd95f2d78535","frames":1,"generation":1,)"
      R"("origin":"469cc23a5328ad28a88f792fec5d73b3",)"
      R"("output":"394659692a460258b45a99f1424ea357","version":1})"
      "\n{\"bytes\":");
  put_pictures({"in/b.jpg"});
  EXPECT_EQ(finish("in -c lens.json"), (Counts{{"done", 1}, {"unchanged", 1}}));
  EXPECT_EQ(finish("in -c lens.json"), (Counts{{"unchanged", 2}}));
  put("out/.undistort-batch/0-of-2.jsonl", "{\"version\":2}\n");
  expect_refusal("in -c lens.json -o out", "later release");
}

// A batch of six files that waits at the fifth, with the right outputs in "whole".
class BatchMidway : public BatchResume {
 protected:
  void SetUp() override {
    put_numbered("in", 6);
    ASSERT_EQ(run(job + " -o whole").exit_code, 0);
    if (!fifth.emplace(path() / "in/5.jpg").is_held()) GTEST_SKIP() << "this file system has no leases";
  }
  Process& start(const std::string& options) {
    Process& started = batch_.emplace(command_line(job + " -o out " + options), "", path());
    await("out/4.jpg");
    EXPECT_TRUE(eventually([&] { return fifth->is_awaited(); }));
    return started;
  }
  void expect_whole_outputs() const {
    EXPECT_EQ(tree("out"), tree("whole"));
    for (const std::string& name : outputs()) EXPECT_TRUE(content("out/" + name) == content("whole/" + name)) << name;
  }

  std::optional<HeldInput> fifth;

 private:
  std::optional<Process> batch_;
};

TEST_F(BatchMidway, KillingItCostsOnlyTheUnfinishedFiles) {
  Process& batch = start("--jobs 1");
  batch.send_signal(SIGKILL);
  batch.wait();
  fifth.reset();
  EXPECT_EQ(finish(job), (Counts{{"done", 2}, {"unchanged", 4}}));
  expect_whole_outputs();
}

TEST_F(BatchMidway, AnInterruptionSaysWhatIsLeft) {
  Process& batch = start("--jobs 1");
  batch.send_signal(SIGTERM);
  const Outcome outcome = batch.wait();
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(outcome.err, HasSubstr("6 files: 2 pending, 4 done"));
  EXPECT_EQ(report().size(), 6);
  fifth.reset();
  EXPECT_EQ(finish(job), (Counts{{"done", 2}, {"unchanged", 4}}));
  expect_whole_outputs();
}

TEST_F(BatchMidway, AKilledWorkerIsReplaced) {
  Process& batch = start("--jobs 2");
  const std::vector<pid_t> workers = workers_of(batch);
  ASSERT_EQ(workers.size(), 1);
  kill(workers[0], SIGKILL);
  fifth.reset();
  const Outcome outcome = batch.wait();
  EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("a worker ended"));
  expect_whole_outputs();
}

TEST_F(BatchMidway, NeitherTheSameShardNorAnotherSplitCanRunAtOnce) {
  Process& batch = start("--jobs 1");
  Process second(command_line(job + " -o out"), "", path());
  const Outcome other_split = run(job + " -o out --shard 1/2");
  EXPECT_EQ(other_split.exit_code, 2);
  EXPECT_THAT(other_split.err, HasSubstr("the same N"));
  EXPECT_EQ(second.wait().exit_code, 2);
  EXPECT_THAT(second.err(), HasSubstr("another batch"));
  fifth.reset();
  EXPECT_EQ(batch.wait().exit_code, 0);
}

TEST_F(BatchMidway, ACardThatIsSwappedDuringTheRunReplacesNothing) {
  Process batch(command_line(job + " -o whole --redo --jobs 1"), "", path());
  ASSERT_TRUE(eventually([&] { return fifth->is_awaited(); }));
  const std::string earlier = content("whole/6.jpg");
  put("in/6.jpg", content("in/1.jpg"));
  fifth.reset();
  EXPECT_EQ(batch.wait().exit_code, 3);
  EXPECT_THAT(batch.err(), HasSubstr("in/6.jpg: is not the input that the earlier output was made from"));
  EXPECT_TRUE(content("whole/6.jpg") == earlier);
}

TEST_F(BatchResume, ShardsShareTheWorkBySizeAndAnyOtherSplitResumes) {
  put_numbered("in/small", 30);
  put_numbered("in/large", 4, "640x480");
  put("in/notes.txt", "words");
  std::list<Process> shards;
  for (const std::string index : {"0", "1", "2"}) {
    const std::string input = index == "1" ? (path() / "in").string() : "in";
    shards.emplace_back(command_line(fmt::format("{} -c lens.yaml --backend cpu -o out --shard {}/3", input, index)),
                        "", path());
  }
  for (Process& shard : shards) EXPECT_EQ(shard.wait().exit_code, 0);

  std::multiset<std::string> made;
  std::set<std::uintmax_t> shares;
  for (const std::string index : {"0", "1", "2"}) {
    std::uintmax_t share = 0;
    for (const nlohmann::json& line : report("out/undistort-report-" + index + "-of-3.jsonl")) {
      made.insert(line.value("output", "skipped"));
      if (line["status"] == "done") share += 4096 + std::filesystem::file_size(path() / line["input"]);
    }
    shares.insert(share);
  }
  EXPECT_EQ(made.size(), 35);
  EXPECT_EQ(outputs().size(), 34);
  EXPECT_LE(*shares.rbegin() - *shares.begin(), 4096 + 1.5 * content("in/small/1.jpg").size());
  EXPECT_EQ(camera_files().size(), 2);
  EXPECT_EQ(finish(job), (Counts{{"skipped", 1}, {"unchanged", 34}}));
  EXPECT_FALSE(std::filesystem::exists(path() / "out/undistort-report-1-of-3.jsonl"));
  EXPECT_EQ(run(job + " -o out --shard 99/100").exit_code, 0);
}

TEST_F(BatchResume, TheSlurmScriptKeepsTheSplitForATaskThatIsSubmittedAgain) {
  const auto task = [](const std::string& variables) {
    return Process(split("env UNDISTORT=echo " + variables + " bash samples/batch.sbatch in")).wait();
  };
  const std::string third = "SLURM_ARRAY_TASK_ID=3 SLURM_ARRAY_TASK_MAX=3 SLURM_ARRAY_TASK_COUNT=";
  EXPECT_EQ(task(third + "4").out, "batch --shard 3/4 in\n");
  EXPECT_EQ(task(third + "1").exit_code, 2);
  EXPECT_EQ(task(third + "1 UNDISTORT_SHARDS=16").out, "batch --shard 3/16 in\n");
}

}  // namespace
}  // namespace undistort::test
