#include "tests/app/batch/batch_fixture.h"

namespace undistort::test {
namespace {

// One picture from a card at "in" has been corrected.
class BatchOtherInput : public BatchFixture {
 protected:
  BatchOtherInput() {
    ffmpeg(bars + "-frames:v 2 card%d.bmp");
    insert("card1.bmp", 1000);
    finish(job);
  }

  void insert(const std::string& picture, int time) const {
    std::filesystem::remove_all(path() / "in");
    put("in/a.bmp", content(picture));
    tool(fmt::format("touch -d @{} in/a.bmp", time));
  }
  // As the first release wrote it.
  void forget_inputs() const {
    nlohmann::json entry = report(journal).back();
    entry.erase("input");
    put(journal, entry.dump() + "\n");
  }
  void expect_kept(const std::string& arguments, const std::string& cause = "was made from another input") const {
    const std::string first = content("out/a.bmp");
    expect_refusal(arguments + " -o out", "out/a.bmp: " + cause);
    EXPECT_TRUE(content("out/a.bmp") == first);
  }

  const std::string job = "in -c lens.yaml --backend cpu";
  const std::string journal = "out/.undistort-batch/0-of-1.jsonl";
  const Counts redone{{"done", 1}};
  const Counts unchanged{{"unchanged", 1}};
};

TEST_F(BatchOtherInput, ASecondCardAtTheSamePathNeedsOverwrite) {
  put("m.yaml", "version: 1\ngroups: [{input: in, output: .}]");
  for (const int time : {2000, 1000}) {
    insert("card2.bmp", time);
    for (const char* option : {"", "--redo", "--view full", "--dry-run"}) expect_kept(job + " " + option);
    expect_kept("--manifest m.yaml -c lens.yaml");
  }
  EXPECT_EQ(run(job + " -o out --shard 0/2").exit_code, 2);
  EXPECT_EQ(finish(job + " --overwrite"), redone);
  EXPECT_EQ(finish(job), unchanged);
}

TEST_F(BatchOtherInput, ACopyOfTheInputIsTheSameInput) {
  insert("card1.bmp", 1000);
  EXPECT_EQ(finish(job), unchanged);
  insert("card1.bmp", 2000);
  EXPECT_EQ(finish(job), redone);
}

TEST_F(BatchOtherInput, AnInputThatHasGrownIsTheSameInput) {
  ffmpeg("-f lavfi -i testsrc2=s=160x120 -frames:v 20 whole.y4m");
  put("clips/a.y4m", content("whole.y4m").substr(0, 400'000));
  EXPECT_EQ(finish("clips -c lens.yaml", 3), (Counts{{"damaged", 1}}));
  put("clips/a.y4m", content("whole.y4m"));
  EXPECT_EQ(finish("clips -c lens.yaml"), redone);
}

TEST_F(BatchOtherInput, AJournalWithoutInputsProtectsItsOutputsToo) {
  forget_inputs();
  insert("card2.bmp", 2000);
  expect_kept(job);
  expect_kept(job + " --view full");
}

TEST_F(BatchOtherInput, AJournalWithoutInputsNoticesAnOlderFolderThatIsMovedIn) {
  put("waiting/a.bmp", content("card2.bmp"));
  finish(job + " --redo");
  forget_inputs();
  std::filesystem::remove_all(path() / "in");
  std::filesystem::rename(path() / "waiting", path() / "in");
  expect_kept(job);
}

TEST_F(BatchOtherInput, AJournalWithoutInputsStillFollowsNewOptions) {
  forget_inputs();
  EXPECT_EQ(finish(job + " --view full"), redone);

  // Where the file system cannot vouch for the input, a run with the old options does.
  forget_inputs();
  insert("card1.bmp", 1000);
  expect_kept(job, "was made from another input or with other options");
  EXPECT_EQ(finish(job + " --view full"), unchanged);
  EXPECT_EQ(finish(job), redone);
}

TEST_F(BatchOtherInput, TheChecksumOfAnInputNeverChanges) {
  std::string bytes = "P5 1600 1200 255\n";
  for (int i = 0; i < 1600 * 1200; ++i) bytes += static_cast<char>(i % 251);
  put("large/b.pgm", bytes);
  finish("large -c lens.yaml");
  EXPECT_EQ(report(journal).back()["input"]["checksum"], "2105b525b8d169e0");  // From xz's CRC-64.
}

}  // namespace
}  // namespace undistort::test
