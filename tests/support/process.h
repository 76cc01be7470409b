#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "tests/support/files.h"

namespace undistort::test {

struct Outcome {
  int exit_code = 0;  // 128 + N if signal N ended it.
  std::string out;
  std::string err;
  long peak_memory_kib = 0;
};

// A child process, started without a shell. It is killed if nobody waited for it.
class Process {
 public:
  explicit Process(const std::vector<std::string>& command, std::string_view input = {},
                   const std::filesystem::path& working_directory = ".");
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  pid_t id() const { return id_; }
  // So far.
  std::string err() const { return file_content(streams_ / "err"); }
  std::string out() const { return file_content(streams_ / "out"); }
  bool has_ended() const;
  void send_signal(int number) const;
  Outcome wait();

 private:
  TempDir streams_;
  pid_t id_ = 0;
};

// The absolute path of the built command.
std::string undistort_program();
Outcome run_undistort(std::vector<std::string> arguments, std::string_view input = {});

}  // namespace undistort::test
