#include "pipeline/output_file.h"

#include <fcntl.h>
#include <spdlog/fmt/fmt.h>
#include <spdlog/fmt/ranges.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <system_error>

#include "pipeline/batch/descriptor.h"
#include "warp/error.h"

namespace undistort {
namespace {

// The extension stays last, so that players open the part.
std::filesystem::path partial_name(const std::filesystem::path& path, int attempt) {
  const std::string tail =
      (attempt == 1 ? ".partial" : ".partial-" + std::to_string(attempt)) + path.extension().string();
  return path.parent_path() / (path.stem().string().substr(0, NAME_MAX - tail.size()) + tail);
}

constexpr const char* being_recorded = "is being recorded by another run";

int rename_if_free(const std::filesystem::path& file, const std::filesystem::path& name) {
  if (renameat2(AT_FDCWD, file.c_str(), AT_FDCWD, name.c_str(), RENAME_NOREPLACE) == 0) return 0;
  if (errno != EINVAL) return errno;
  // Network file systems lack the flag.
  struct stat status {};
  if (lstat(name.c_str(), &status) == 0) return EEXIST;
  return std::rename(file.c_str(), name.c_str()) == 0 ? 0 : errno;
}

}  // namespace

bool is_being_recorded(const std::filesystem::path& path) {
  std::error_code missing;
  if (!std::filesystem::is_regular_file(path, missing)) return false;
  const Descriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  return file && flock(file.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

void fail_with(int error, const std::string& message) {
  if (error == ENOSPC || error == EDQUOT) throw DiskFull(message);
  throw Error(message);
}

void fail_to_write(const std::filesystem::path& name, int error) {
  std::error_code ignored;
  if (error == ENOENT && name.has_parent_path() && !std::filesystem::exists(name.parent_path(), ignored)) {
    throw Error(name.string() + ": cannot write: the folder " + name.parent_path().string() + " does not exist");
  }
  if (error == EWOULDBLOCK && is_being_recorded(name)) throw Error(name.string() + ": " + being_recorded);
  fail_with(error, name.string() + ": cannot write: " + std::generic_category().message(error));
}

void write_whole_file(const std::filesystem::path& path, std::string_view content, const std::filesystem::path& name) {
  std::FILE* file = std::fopen(path.c_str(), "wbe");
  if (file == nullptr) fail_to_write(name, errno);
  int error = std::fwrite(content.data(), 1, content.size(), file) == content.size() ? 0 : errno;
  if (std::fclose(file) != 0) error = errno;
  if (error != 0) fail_to_write(name, error);
}

int try_to_take_name(const std::filesystem::path& file, const std::filesystem::path& name, bool overwrite) {
  const int error = rename_if_free(file, name);
  if (error != EEXIST) return error;
  if (is_being_recorded(name)) return EWOULDBLOCK;
  if (!overwrite) return EEXIST;
  return std::rename(file.c_str(), name.c_str()) == 0 ? 0 : errno;
}

void take_name(const std::filesystem::path& file, const std::filesystem::path& name, bool overwrite) {
  const int error = try_to_take_name(file, name, overwrite);
  if (error == 0) return;
  const std::string reason =
      error == EWOULDBLOCK ? std::string("it ") + being_recorded : std::generic_category().message(error);
  fail_with(error, name.string() + ": cannot take this name (" + reason + "); the result is in " + file.string());
}

OutputRules::OutputRules(bool overwrite, std::span<const std::filesystem::path> inputs) : overwrite_(overwrite) {
  for (const std::filesystem::path& input : inputs) {
    struct stat status {};
    if (stat(input.c_str(), &status) == 0) inputs_.emplace(status.st_dev, status.st_ino);
  }
}

OutputRules OutputRules::staged_at(std::filesystem::path working_path) {
  OutputRules rules;
  rules.staging_ = std::move(working_path);
  return rules;
}

void OutputRules::check(const std::filesystem::path& path) const {
  struct stat status {};
  // A link to nothing still has the name.
  if (stat(path.c_str(), &status) != 0 && (errno != ENOENT || lstat(path.c_str(), &status) != 0)) {
    if (errno != ENOENT) fail_to_write(path, errno);
    return;
  }
  if (S_ISDIR(status.st_mode)) throw UsageError(path.string() + ": is a folder, not a file name");
  if (S_ISCHR(status.st_mode)) return;
  if (inputs_.contains({status.st_dev, status.st_ino})) {
    throw UsageError(path.string() + ": is an input, and inputs are never overwritten");
  }
  if (is_being_recorded(path)) throw UsageError(path.string() + ": " + being_recorded);
  if (!S_ISFIFO(status.st_mode) && !overwrite_) throw UsageError(path.string() + ": exists; --overwrite replaces it");
}

OutputFile::OutputFile(std::filesystem::path path, const OutputRules& rules)
    : path_(std::move(path)), target_(path_), working_path_(path_), overwrite_(rules.overwrite()) {
  if (!rules.staging().empty()) {
    working_path_ = rules.staging();
    write("");
    return;
  }
  rules.check(path_);
  struct stat existing {};
  const bool exists = stat(path_.c_str(), &existing) == 0;
  is_stream_ = exists && !S_ISREG(existing.st_mode);
  if (is_stream_) return;
  if (exists && std::filesystem::is_symlink(path_)) target_ = std::filesystem::canonical(path_);

  // Until it is complete, a replacement is for this user alone.
  replaced_ = FilePermissions::of(target_);
  const mode_t mode = replaced_ ? 0600 : 0666;
  for (int attempt = 1; !owns_working_file_; ++attempt) {
    working_path_ = partial_name(target_, attempt);
    const int descriptor = open(working_path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor < 0 && errno != EEXIST) fail_to_write(path_, errno);
    owns_working_file_ = descriptor >= 0;
    if (owns_working_file_) close(descriptor);
  }
}

OutputFile::OutputFile(OutputFile&& other) noexcept
    : path_(std::move(other.path_)),
      target_(std::move(other.target_)),
      working_path_(std::move(other.working_path_)),
      replaced_(std::move(other.replaced_)),
      overwrite_(other.overwrite_),
      is_stream_(other.is_stream_),
      owns_working_file_(std::exchange(other.owns_working_file_, false)) {}

OutputFile::~OutputFile() {
  if (owns_working_file_) unlink(working_path_.c_str());
}

void OutputFile::write(std::string_view content) const { write_whole_file(working_path_, content, path_); }

void OutputFile::take_over_permissions() const {
  const std::optional<FilePermissions> present = overwrite_ ? FilePermissions::of(target_) : std::nullopt;
  if (const std::optional<FilePermissions>& latest = present ? present : replaced_) latest->give_to(working_path_);
}

void OutputFile::commit() {
  if (!owns_working_file_) return;
  take_over_permissions();
  if (const int error = try_to_sync({&working_path_, 1}).front()) fail_to_write(path_, error);
  owns_working_file_ = false;
  take_name(working_path_, target_, overwrite_);
  sync_folder_of(target_);
}

std::filesystem::path OutputFile::keep_partial() {
  if (!std::exchange(owns_working_file_, false)) return {};
  take_over_permissions();
  return working_path_;
}

FinishedOutput finished_output(OutputFile& file) {
  return {file.is_stream() ? "" : file.path(), [&file] { file.commit(); }};
}

void commit_outputs(std::span<const FinishedOutput> outputs) {
  std::vector<std::string> failures;
  std::vector<std::string> complete;
  bool disk_is_full = false;
  for (const FinishedOutput& output : outputs) {
    try {
      output.commit();
      if (!output.name.empty()) complete.push_back(output.name);
    } catch (const std::exception& error) {
      failures.emplace_back(error.what());
      disk_is_full |= dynamic_cast<const DiskFull*>(&error) != nullptr;
    }
  }
  if (failures.empty()) return;
  if (!complete.empty()) failures.push_back(fmt::format("complete and kept: {}", fmt::join(complete, ", ")));
  fail_with(disk_is_full ? ENOSPC : 0, fmt::format("{}", fmt::join(failures, "; ")));
}

}  // namespace undistort
