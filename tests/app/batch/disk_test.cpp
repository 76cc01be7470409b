// What runs ask of the disk and in which order, and what they do when it fails, as strace shows and arranges it.

#include "tests/app/batch/batch_fixture.h"

namespace undistort::test {
namespace {

class DiskCalls : public BatchFixture {
 protected:
  void SetUp() override {
    if (Process(split("env strace -o /dev/null true")).wait().exit_code != 0) GTEST_SKIP() << "strace cannot run";
  }

  Outcome run_traced(const std::string& options, const std::string& arguments) const {
    std::vector<std::string> words = split("env ASAN_OPTIONS=detect_leaks=0 strace -f -o trace " + options);
    words.push_back(undistort_program());
    std::ranges::copy(split(arguments), std::back_inserter(words));
    return Process(words, "", path()).wait();
  }
  // The system fails calls on one file.
  Outcome run_with_fault(const std::string& file, const std::string& fault, const std::string& arguments) const {
    return run_traced(fmt::format("-e inject={} -P {}", fault, (here / file).string()), arguments);
  }

  // Notes the calls that succeed, in the order in which they return.
  void trace(const std::string& arguments) {
    const Outcome outcome = run_traced("-y -z -s 9999 -e trace=fsync,syncfs,sync,/rename,/mkdir,write", arguments);
    ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
    calls = split(content("trace"), '\n');
  }
  // The first call after another that has both texts. Fails the test if there is none.
  int call(const std::string& name, const std::string& text, int after = -1) const {
    for (int i = after + 1; i < std::ssize(calls); ++i) {
      if (calls[i].find(" " + name) != std::string::npos && calls[i].find(text) != std::string::npos) return i;
    }
    ADD_FAILURE() << "no " << name << " of " << text << " after line " << after + 1 << " of\n" << content("trace");
    return static_cast<int>(calls.size());
  }
  int sync_of(const std::string& file, int after = -1) const {
    return call("fsync", "<" + std::filesystem::weakly_canonical(here / file).string() + ">", after);
  }
  // Returns the call that syncs its folder.
  int expect_synced_and_named(const std::filesystem::path& name) const {
    const int naming = call("rename", '"' + name.string() + '"');
    if (naming == std::ssize(calls)) return naming;
    EXPECT_LT(sync_of(split(calls[naming], '"').at(1)), naming) << name;
    return sync_of(name.has_parent_path() ? name.parent_path() : ".", naming);
  }

  const std::filesystem::path here = std::filesystem::canonical(path());
  const std::string job = "in -c lens.yaml --backend cpu";
  const std::string batch = "batch " + job + " -o " + (here / "out").string();
  const std::string journal = "out/.undistort-batch/0-of-1.jsonl";
  std::vector<std::string> calls;
};

TEST_F(DiskCalls, EveryOutputIsSyncedBeforeItsNameAndItsFolderAfter) {
  ffmpeg(bars + "-frames:v 2 in.y4m");
  trace("file in.y4m -c lens.yaml --backend cpu -o o.mkv --mask mask.png --stats stats.json");
  for (const char* name : {"o.mkv", "o.mkv.camera.yaml", "mask.png", "stats.json"}) expect_synced_and_named(name);
  trace("map -c lens.yaml -o map.npy");
  expect_synced_and_named("map.npy");

  trace("file in.y4m -c lens.yaml --backend cpu -o new/er/%d.jpg");
  EXPECT_EQ(expect_synced_and_named("new/er/1.jpg"), expect_synced_and_named("new/er/2.jpg"));
  sync_of(".", call("mkdir", "\"new\""));
  sync_of("new", call("mkdir", "\"new/er\""));
}

TEST_F(DiskCalls, ABatchSyncsDataAndFoldersBeforeItsJournalSpeaksOfThem) {
  put_pictures({"in/a.jpg", "in/deep/er/b.jpg"});
  trace(batch + " --jobs 1");
  // The digests of the two names.
  const int line_of_a = call("write", "394659692a460258b45a99f1424ea357", call("rename", "out/a.jpg"));
  const int line_of_b = call("write", "6aa15d60923ca6701dd482e451ccfe88", call("rename", "er/b.jpg"));
  EXPECT_THAT(calls.at(line_of_a) + calls.at(line_of_b), testing::Not(HasSubstr(".naming>")));
  EXPECT_LT(expect_synced_and_named(here / "out/a.jpg"), line_of_a);
  EXPECT_LT(expect_synced_and_named(here / "out/deep/er/b.jpg"), line_of_b);
  for (const char* parent : {"out", "out/deep"}) EXPECT_LT(sync_of(parent, call("mkdir", "out/deep/er")), line_of_b);
  EXPECT_LT(expect_synced_and_named(here / "out" / camera_files().at(0)), line_of_a);
  EXPECT_LT(sync_of("out/.undistort-batch/0-of-1.naming"), call("rename", "out/a.jpg"));
  sync_of(journal, line_of_b);
  expect_synced_and_named(here / "out/undistort-report.jsonl");
  EXPECT_THAT(content("trace"), AllOf(testing::Not(HasSubstr("syncfs(")), testing::Not(HasSubstr(" sync("))));
}

TEST_F(DiskCalls, AFailedSyncIsAFailedWriteUnlessTheFileSystemHasNone) {
  put_pictures({"in/a.jpg", "in/b.jpg", "o.jpg"});
  const std::string earlier = content("o.jpg");
  const std::string file = "file in/a.jpg -c lens.yaml --backend cpu --overwrite -o o.jpg";
  for (const std::string error : {"EIO", "ENOSPC"}) {
    const Outcome outcome = run_with_fault("o.partial.jpg", "fsync:error=" + error, file);
    EXPECT_EQ(outcome.exit_code, 1);
    EXPECT_THAT(outcome.err, HasSubstr("o.jpg: cannot write"));
    EXPECT_TRUE(content("o.jpg") == earlier);
  }
  EXPECT_EQ(run_with_fault("out/.undistort-batch/0-of-1.work/0", "fsync:error=EIO", batch).exit_code, 3);
  EXPECT_THAT(outputs(), ElementsAre("b.jpg"));
  for (const std::string& command : {file, batch})
    EXPECT_EQ(run_traced("-e inject=fsync:error=EINVAL", command).exit_code, 0);
}

TEST_F(DiskCalls, ABatchThatIsKilledAtAnyStepResumesWithEachNamedFileFinished) {
  // These keep their size when they are replaced, so only the journal can tell what they are.
  put_pictures({"in/1.bmp", "in/2.bmp", "in/3.bmp"});
  ASSERT_EQ(run(job + " -o whole").exit_code, 0);
  const auto finished = [&] {
    return std::ranges::count_if(outputs(),
                                 [&](const auto& name) { return content("out/" + name) == content("whole/" + name); });
  };
  const std::string naming = "out/.undistort-batch/0-of-1.naming";
  for (const bool replaces : {false, true}) {
    for (const auto& [file, step] : std::vector<std::pair<std::string, std::string>>{{naming, "write"},
                                                                                     {naming, "fsync"},
                                                                                     {"out/2.bmp", "renameat2"},
                                                                                     {journal, "write"},
                                                                                     {journal, "fsync"}}) {
      SCOPED_TRACE(fmt::format("{} of {}, replacing: {}", step, file, replaces));
      std::filesystem::remove_all(path() / "out");
      if (replaces) finish(job + " --view full");
      EXPECT_EQ(run_with_fault(file, step + ":signal=KILL", batch + " --jobs 1").exit_code, 128 + SIGKILL);
      EXPECT_EQ(outputs().size(), replaces ? 3 : finished());
      const auto before = finished();
      EXPECT_EQ(finish(job)["unchanged"], before);
      EXPECT_EQ(finished(), 3);
    }
  }
}

TEST_F(DiskCalls, AReadErrorFailsTheFileAndKeepsItsEarlierOutput) {
  std::filesystem::create_directory(path() / "in");
  ffmpeg("-f lavfi -i testsrc2=s=160x120 -frames:v 100 in/a.y4m");
  finish(job);
  const std::string whole = content("out/a.y4m");
  const std::string fault = "read:error=EIO:when=8+";
  EXPECT_EQ(run_with_fault("in/a.y4m", fault, batch + " --redo").exit_code, 3);
  EXPECT_EQ(report().at(0)["status"], "failed");
  EXPECT_TRUE(content("out/a.y4m") == whole);

  const Outcome alone = run_with_fault("in/a.y4m", fault, "file in/a.y4m -c lens.yaml --backend cpu -o part.y4m");
  EXPECT_EQ(alone.exit_code, 3);
  EXPECT_THAT(alone.err, HasSubstr("cannot read all of it: Input/output error"));
  EXPECT_THAT(content("part.y4m").size(), AllOf(testing::Gt(0), testing::Lt(whole.size())));
}

TEST_F(DiskCalls, AFullDiskStopsABatchAndCostsNoOutput) {
  put_numbered("in", 6);
  finish(job);
  const std::set<std::string> before = outputs();
  for (const std::string& file : {journal, std::string("out/.undistort-batch/0-of-1.naming"),
                                  std::string("out/.undistort-batch/0-of-1.work/0")}) {
    const Outcome outcome = run_with_fault(file, "write:error=ENOSPC", batch + " --redo --jobs 1");
    EXPECT_EQ(outcome.exit_code, 1);
    EXPECT_THAT(outcome.err, HasSubstr("stopped by a full disk"));
    EXPECT_EQ(outputs(), before);
    EXPECT_EQ(finish(job), (Counts{{"unchanged", 6}}));
  }
}

}  // namespace
}  // namespace undistort::test
