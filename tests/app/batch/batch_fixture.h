#pragma once

#include <fcntl.h>
#include <gmock/gmock.h>
#include <spdlog/fmt/fmt.h>

#include <csignal>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "pipeline/batch/descriptor.h"
#include "tests/support/eventually.h"
#include "tests/support/media.h"
#include "tests/support/process.h"

namespace undistort::test {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

// Takes a lease on a file, so that a batch which opens it waits there for as long as this object lives.
class HeldInput {
 public:
  explicit HeldInput(const std::filesystem::path& path) : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    fcntl(file_.get(), F_SETSIG, SIGURG);  // Unlike the usual notice, it is ignored.
    is_held_ = fcntl(file_.get(), F_SETLEASE, F_WRLCK) == 0;
  }

  bool is_held() const { return is_held_; }
  bool is_awaited() const { return fcntl(file_.get(), F_GETLEASE) != F_WRLCK; }

 private:
  Descriptor file_;
  bool is_held_ = false;
};

// Runs `undistort batch` in a folder of its own.
class BatchFixture : public testing::Test, protected MediaFolder {
 protected:
  using Counts = std::map<std::string, int>;

  BatchFixture() { write_lens("lens.yaml", -0.2); }

  static std::vector<std::string> command_line(const std::string& arguments) {
    std::vector<std::string> words = split(arguments);
    words.insert(words.begin(), {undistort_program(), "batch"});
    return words;
  }
  Outcome run(const std::string& arguments, std::string_view input = {}) const {
    return Process(command_line(arguments), input, path()).wait();
  }
  // How many files have each status after a run into "out", which must end with this code.
  Counts finish(const std::string& arguments, int exit_code = 0, std::string_view input = {}) const {
    const Outcome outcome = run(arguments + " -o out", input);
    EXPECT_EQ(outcome.exit_code, exit_code) << outcome.err;
    Counts counts;
    for (const nlohmann::json& line : report()) ++counts[line["status"]];
    return counts;
  }
  void expect_refusal(const std::string& arguments, const std::string& cause) const {
    const std::set<std::string> before = tree(".");
    const Outcome outcome = run(arguments);
    EXPECT_EQ(outcome.exit_code, 2) << arguments;
    EXPECT_THAT(split(outcome.err, '\n'), ElementsAre(HasSubstr(cause))) << arguments;
    EXPECT_EQ(tree("."), before) << arguments;
  }
  void correct_alone(const std::string& arguments) const {
    std::vector<std::string> words = command_line(arguments + " --overwrite");
    words[1] = "file";
    const Outcome outcome = Process(words, "", path()).wait();
    EXPECT_THAT(outcome.exit_code, testing::AnyOf(0, 3)) << outcome.err;
  }

  std::vector<nlohmann::json> report(const std::string& file = "out/undistort-report.jsonl") const {
    std::vector<nlohmann::json> lines;
    for (const std::string& line : split(content(file), '\n')) lines.push_back(nlohmann::json::parse(line));
    return lines;
  }
  std::string content(const std::string& file) const { return file_content(path() / file); }
  void put(const std::string& file, std::string_view bytes) const {
    std::filesystem::create_directories((path() / file).parent_path());
    write(file, bytes);
  }
  // Copies of one picture, which is made once for each type.
  void put_pictures(const std::vector<std::string>& files) const {
    for (const std::filesystem::path file : files) {
      const std::string model = "model" + file.extension().string();
      if (!std::filesystem::exists(path() / model)) ffmpeg(fmt::format("{}-frames:v 1 {}", bars, model));
      put(file, content(model));
    }
  }
  // 1.jpg and so on, each different.
  void put_numbered(const std::string& folder, int count, const std::string& size = "160x120") const {
    std::filesystem::create_directories(path() / folder);
    ffmpeg("-f lavfi -i testsrc2=s=" + size + " -frames:v " + std::to_string(count) + " " + folder + "/%d.jpg");
  }

  // The files in and below a folder.
  std::set<std::string> tree(const std::string& folder) const {
    std::set<std::string> files;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(path() / folder)) {
      if (!entry.is_directory()) files.insert(entry.path().lexically_relative(path() / folder));
    }
    return files;
  }
  // Those that were made from an input.
  std::set<std::string> outputs(const std::string& folder = "out") const {
    std::set<std::string> files = tree(folder);
    std::erase_if(files, [](const std::string& name) {
      return name.starts_with(".undistort-batch/") || name.starts_with("undistort-report") || name.ends_with(".yaml");
    });
    return files;
  }
  std::vector<std::string> camera_files() const {
    std::vector<std::string> files;
    std::ranges::copy_if(tree("out"), std::back_inserter(files),
                         [](const auto& name) { return name.ends_with(".yaml"); });
    return files;
  }

  // Waits for a running batch to have made this file.
  void await(const std::string& file) const {
    EXPECT_TRUE(eventually([&] { return std::filesystem::exists(path() / file); })) << file;
  }
  static std::vector<pid_t> workers_of(const Process& batch) {
    std::vector<pid_t> workers;
    for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
      std::ifstream file(entry.path() / "stat");
      pid_t id = 0;
      pid_t parent = 0;
      std::string word;
      if (file >> id >> word >> word >> parent && parent == batch.id()) workers.push_back(id);
    }
    return workers;
  }
};

}  // namespace undistort::test
