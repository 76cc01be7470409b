#include <csignal>

#include "tests/app/batch/batch_fixture.h"
#include "tests/support/backends.h"

namespace undistort::test {
namespace {

class BatchOnGpu : public BatchFixture {
 protected:
  void SetUp() override { SKIP_WITHOUT_GPU(); }

  // With their right outputs, from `file` on the GPU, in "whole".
  void put_jpegs(int count) const {
    put_numbered("in", count, "640x480");
    correct_alone("in/%d.jpg -c lens.yaml --backend cuda -o whole/%d.jpg");
  }
  void expect_same_jpegs() const {
    for (const std::string& name : outputs("whole"))
      EXPECT_TRUE(content("out/" + name) == content("whole/" + name)) << name;
  }

  const std::string job = "in -c lens.yaml --backend cuda";
};

TEST_F(BatchOnGpu, JpegFilesStayOnTheGpuAndEqualASequences) {
  put_jpegs(200);
  EXPECT_EQ(finish(job + " --decoder hardware --stats stats.json"), (Counts{{"done", 200}}));
  const nlohmann::json stats = nlohmann::json::parse(content("stats.json"));
  EXPECT_EQ(stats["decoder"], "nvjpeg");
  EXPECT_EQ(stats["encoder"], "nvjpeg");
  EXPECT_LT(stats["link_bytes"]["upload"], 200 * 640 * 480 / 4);
  expect_same_jpegs();
}

TEST_F(BatchOnGpu, SeveralWorkersShareTheCardOnMixedAndDamagedFiles) {
  put_jpegs(100);
  put_pictures({"in/a.png"});
  put("in/cut.jpg", content("in/1.jpg").substr(0, content("in/1.jpg").size() / 2));
  ffmpeg("-f lavfi -i testsrc2=s=320x240:d=1 -pix_fmt yuv420p in/0.mp4");
  for (const std::string name : {"1", "2", "3", "4", "5"}) put("in/" + name + ".mp4", content("in/0.mp4"));
  EXPECT_EQ(finish(job + " --workers 3", 3), (Counts{{"damaged", 1}, {"done", 107}}));
  expect_same_jpegs();
  correct_alone("in/0.mp4 -c lens.yaml --backend cuda -o alone.mp4");
  correct_alone("in/a.png -c lens.yaml --backend cuda -o alone.png");
  for (const std::string name : {"0", "1", "2", "3", "4", "5"}) {
    EXPECT_TRUE(pixels("out/" + name + ".mp4") == pixels("alone.mp4")) << name;
  }
  EXPECT_TRUE(content("out/a.png") == content("alone.png"));
}

TEST_F(BatchOnGpu, AKilledWorkerIsReplaced) {
  put_jpegs(1500);
  std::optional<HeldInput> last(path() / "in/999.jpg");
  Process batch(command_line(job + " -o out --workers 1 --jobs 4"), "", path());
  await("out/1.jpg");
  const std::vector<pid_t> workers = workers_of(batch);
  ASSERT_EQ(workers.size(), 1);
  kill(workers[0], SIGKILL);
  last.reset();
  const Outcome outcome = batch.wait();
  EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("a worker ended"));
  expect_same_jpegs();
}

}  // namespace
}  // namespace undistort::test
