#pragma once

#include <cstdint>
#include <filesystem>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>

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
  // Throws UsageError if `path` is an input or a folder, or is a file and `overwrite` is off.
  void check(const std::filesystem::path& path) const;

 private:
  bool overwrite_;
  std::filesystem::path staging_;
  std::set<std::pair<std::uint64_t, std::uint64_t>> inputs_;  // Device and inode.
};

// Throws DiskFull if the system's error number means that, and otherwise Error.
[[noreturn]] void fail_with(int error, const std::string& message);

// The steps of an OutputFile, for writers of many. Failures throw Error, which speaks of `name`.
[[noreturn]] void fail_to_write(const std::filesystem::path& name, int error);
void write_whole_file(const std::filesystem::path& path, std::string_view content, const std::filesystem::path& name);
// Returns 0, or the error's number.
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
  // Gives the file its name.
  void commit();
  // Leaves the file under its working name, and returns that, or an empty path for a stream.
  std::filesystem::path keep_partial();

 private:
  std::filesystem::path path_;
  std::filesystem::path target_;  // `path_` with links followed.
  std::filesystem::path working_path_;
  bool overwrite_;
  bool is_stream_ = false;
  bool owns_working_file_ = false;
};

}  // namespace undistort
