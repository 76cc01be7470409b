#include "pipeline/output_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "pipeline/batch/descriptor.h"
#include "pipeline/encode/sequence_files.h"
#include "tests/pipeline/file_fixture.h"

namespace undistort::test {
namespace {

using testing::ThrowsMessage;

class OutputFiles : public testing::Test, protected TempDir {
 protected:
  ~OutputFiles() override { umask(usual_umask_); }

  struct stat status_of(const std::filesystem::path& name) const {
    struct stat status {};
    EXPECT_EQ(stat((path() / name).c_str(), &status), 0) << name;
    return status;
  }
  mode_t mode_of(const std::filesystem::path& name) const { return status_of(name).st_mode & ALLPERMS; }

  void replace(const std::string& name) const {
    OutputFile file(path() / name, OutputRules(true));
    file.write("new");
    EXPECT_EQ(mode_of(file.working_path()) & 077, 0) << "while it is written";
    file.commit();
    EXPECT_EQ(file_content(path() / name), "new");
  }

 private:
  const mode_t usual_umask_ = umask(022);
};

TEST_F(OutputFiles, AReplacedFileKeepsItsModeWhateverTheUmask) {
  for (const mode_t mask : {0, 077}) {
    for (const mode_t mode : {0600, 0666, 0444, 0751}) {
      umask(mask);
      const std::string name = fmt::format("{:o}-{:o}", mask, mode);
      chmod(write(name, "old").c_str(), mode);
      replace(name);
      EXPECT_EQ(mode_of(name), mode) << name;
    }
  }
}

TEST_F(OutputFiles, AReplacedFileKeepsItsOwnerAndGroup) {
  if (chown(write("out", "old").c_str(), 1234, 5678) != 0) GTEST_SKIP() << "this user cannot give files away";
  replace("out");
  EXPECT_EQ(status_of("out").st_uid, 1234);
  EXPECT_EQ(status_of("out").st_gid, 5678);
}

TEST_F(OutputFiles, AReplacedFileKeepsItsAclAndInheritsNone) {
  using namespace std::string_view_literals;
  // Version 2, then user::rw- user:1234:r-- group::--- mask::r-- other::---
  constexpr std::string_view acl =
      "\2\0\0\0\1\0\6\0\xff\xff\xff\xff\2\0\4\0\xd2\4\0\0\4\0\0\0\xff\xff\xff\xff"
      "\x10\0\4\0\xff\xff\xff\xff\x20\0\0\0\xff\xff\xff\xff"sv;
  const char* access = "system.posix_acl_access";
  write("plain", "old");
  if (setxattr(write("listed", "old").c_str(), access, acl.data(), acl.size(), 0) != 0) GTEST_SKIP() << "no ACLs here";
  replace("listed");
  std::string kept(acl.size(), ' ');
  getxattr((path() / "listed").c_str(), access, kept.data(), kept.size());
  EXPECT_EQ(kept, acl);

  ASSERT_EQ(setxattr(path().c_str(), "system.posix_acl_default", acl.data(), acl.size(), 0), 0);
  replace("plain");
  EXPECT_EQ(getxattr((path() / "plain").c_str(), access, nullptr, 0), -1);
}

TEST_F(OutputFiles, EachFileOfASequenceKeepsItsMode) {
  chmod(write("f1", "old").c_str(), 0400);
  SequenceFiles files(path() / "f%d", NamePattern::parse(path() / "f%d").value(), OutputRules(true));
  files.write(1, "new");
  files.write(2, "new");
  files.commit();
  EXPECT_EQ(file_content(path() / "f1"), "new");
  EXPECT_EQ(mode_of("f1"), 0400);
  EXPECT_EQ(mode_of("f2"), 0644);
}

TEST_F(OutputFiles, ARunningRecordingIsNeverReplaced) {
  OutputFile late(path() / "rec.mkv", OutputRules(true));
  late.write("late");
  {
    const Descriptor recording(open(write("rec.mkv", "recorded").c_str(), O_WRONLY | O_CLOEXEC));
    ASSERT_EQ(flock(recording.get(), LOCK_EX), 0);
    EXPECT_THAT([&] { OutputRules(true).check(path() / "rec.mkv"); },
                ThrowsMessage<UsageError>(HasSubstr("rec.mkv: is being recorded by another run")));
    EXPECT_THAT([&] { late.commit(); }, ThrowsMessage<Error>(HasSubstr("is being recorded by another run")));
  }
  EXPECT_EQ(file_content(path() / "rec.mkv"), "recorded");
  EXPECT_EQ(file_content(path() / "rec.partial.mkv"), "late");
  replace("rec.mkv");
}

using FailedCompanions = FileFixture;

TEST_F(FailedCompanions, CostNeitherOutputOfTheRun) {
  ffmpeg("-f lavfi -i testsrc2=s=320x240 -frames:v 2 in.y4m");
  for (const auto& [output, last_file] : {std::pair("o.y4m", "o.y4m"), std::pair("f%d.pgm", "f2.pgm")}) {
    const std::string camera = std::string(output) + ".camera.yaml";
    settings.stats = path() / (std::string(last_file) + ".json");
    settings.encode.pixel_format = "gray";
    control.on_progress = [&](Progress) {
      write(camera, "another's");
      std::filesystem::create_directory(settings.stats);
    };
    const auto run = [this, name = output] { attempt("in.y4m", name); };
    EXPECT_THAT(run, ThrowsMessage<Error>(
                         AllOf(HasSubstr(camera + ": cannot take this name"), HasSubstr(".json: cannot take this name"),
                               testing::EndsWith("complete and kept: " + (path() / output).string()))));
    EXPECT_TRUE(names().contains(last_file));
    EXPECT_TRUE(names().contains(std::string(output) + ".camera.partial.yaml"));
    EXPECT_EQ(file_content(path() / camera), "another's");
  }
}

}  // namespace
}  // namespace undistort::test
