#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "pipeline/file_permissions.h"
#include "pipeline/file_sync.h"

namespace undistort {

// Which files an output may replace.
class OutputRules {
 public:
  // `inputs` are never replaced, under any of their names.
  explicit OutputRules(bool overwrite = false, std::span<const std::filesystem::path> inputs = {});

  // For one output whose owner guards its name: it is written to `working_path`, and stays there when committed.
  static OutputRules staged_at(std::filesystem::path working_path);

  const std::filesystem::path& staging() const { return staging_; }
  bool overwrite() const { return overwrite_; }
  // Throws UsageError if `path` is an input, a folder or a running recording, or is a file and `overwrite` is off.
  void check(const std::filesystem::path& path) const;

 private:
  bool overwrite_;
  std::filesystem::path staging_;
  std::set<std::pair<std::uint64_t, std::uint64_t>> inputs_;  // Device and inode.
};

// Whether a live run is writing this file. It says so by holding an exclusive flock() on it.
bool is_being_recorded(const std::filesystem::path& path);

// Throws DiskFull if the system's error number means that, and otherwise Error.
[[noreturn]] void fail_with(int error, const std::string& message);

// The steps of an OutputFile, for writers of many. Failures throw Error, which speaks of `name`.
[[noreturn]] void fail_to_write(const std::filesystem::path& name, int error);
void write_whole_file(const std::filesystem::path& path, std::string_view content, const std::filesystem::path& name);
// Returns 0, or the error's number, which is EWOULDBLOCK if the name is a running recording's. Neither syncs.
int try_to_take_name(const std::filesystem::path& file, const std::filesystem::path& name, bool overwrite);
void take_name(const std::filesystem::path& file, const std::filesystem::path& name, bool overwrite);

// A file that appears under its name only when it is complete. Until then "out.mp4" is "out.partial.mp4", which is
// removed with this object. A device or a named pipe is written directly. Failures throw Error.
class OutputFile {
 public:
  OutputFile(std::filesystem::path path, const OutputRules& rules);
  ~OutputFile();
  OutputFile(OutputFile&& other) noexcept;
  OutputFile& operator=(OutputFile&&) = delete;

  const std::filesystem::path& path() const { return path_; }
  // Where the content goes until commit(), for writers that open files themselves.
  const std::filesystem::path& working_path() const { return working_path_; }
  bool is_stream() const { return is_stream_; }

  // Sets the whole content.
  void write(std::string_view content) const;
  // Syncs the file, gives it its name and syncs its folder. It gets the permissions of a file that it replaces. If only
  // the name cannot be had, the file stays under its working name.
  void commit();
  // Leaves the file under its working name, and returns that, or an empty path for a stream.
  std::filesystem::path keep_partial();

 private:
  void take_over_permissions() const;

  std::filesystem::path path_;
  std::filesystem::path target_;  // `path_` with links followed.
  std::filesystem::path working_path_;
  std::optional<FilePermissions> replaced_;  // Of the file that had the name at the start.
  bool overwrite_;
  bool is_stream_ = false;
  bool owns_working_file_ = false;
};

// One of the things that a run has finished: an output, or a companion such as a camera file.
struct FinishedOutput {
  std::filesystem::path name;  // For the message. Empty if it went to no file.
  std::function<void()> commit;
};

FinishedOutput finished_output(OutputFile& file);

// Commits them in order, each whatever becomes of the others. If any fails, throws an Error that gives every failure
// and names those that are complete.
void commit_outputs(std::span<const FinishedOutput> outputs);

}  // namespace undistort
