#pragma once

#include <exception>
#include <span>
#include <string_view>

#include "pipeline/batch/journal.h"

namespace undistort {

// Within the output folder: the journals, the locks and the files in progress.
inline constexpr std::string_view batch_state_folder = ".undistort-batch";

std::string batch_report_name(Shard shard);
// Whether a name within the output folder is the state's or a report's.
bool is_reserved_by_batch(const std::string& name);

// Absolute, with links followed as far as it exists, and without a slash at its end.
std::filesystem::path real_path(const std::filesystem::path& path);

// Makes the empty working file of a replacement, which is for this user alone until it is whole.
void make_private_file(const std::filesystem::path& path, const std::filesystem::path& name);

// A file that is whole under its working path.
struct FinishedFile {
  std::size_t number = 0;
  NamedEntry output;  // Publishing fills in its size.
  bool replaces = false;
  bool has_name = false;
  std::exception_ptr failure;  // Why it got none.
};

// A shard's hold on the output folder. Files are made in a folder of their own, which is removed with this object or by
// the next run, and take their names only when they are whole and on the disk. Failures throw Error.
class OutputFolder {
 public:
  // Makes the folder if need be. Throws UsageError if the same shard, or one of another count, is running elsewhere.
  OutputFolder(std::filesystem::path path, Shard shard);
  ~OutputFolder();
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }
  // Where to make a file. No two that are in progress may have one number.
  std::filesystem::path working_path(std::size_t number) const { return work_ / std::to_string(number); }

  // Syncs the files, names them, syncs their folders, and enters them in the journal. A file that cannot be synced or
  // named costs only itself. If it throws, it must not be called again, and the next run enters those that have names.
  void publish(std::span<FinishedFile> files) const;
  // Enters outputs that have their names. Not while files are being published.
  void note(std::span<const NamedEntry> outputs) const { journal_.add(outputs); }
  // For a file that the journal does not list, in a folder that exists. Any thread of the shard's processes may call
  // it.
  void put(std::size_t number, const std::string& name, std::string_view content) const;
  // Under its usual name, in place of those of runs with another number of shards.
  void put_report(std::size_t number, std::string_view content) const;

 private:
  std::filesystem::path naming_file(Shard shard) const { return work_.parent_path() / naming_file_name(shard); }
  void enter_named(std::span<const NamedEntry> outputs, Shard shard) const;

  std::filesystem::path path_;
  Shard shard_;
  std::filesystem::path work_;
  Descriptor lock_;
  JournalWriter journal_;
};

}  // namespace undistort
