#pragma once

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

// A shard's hold on the output folder. Files are made in a folder of their own, which is removed with this object or by
// the next run, and take their names only when they are whole. Any thread of the shard's processes may call it.
// Failures throw Error.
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

  // Enters a finished file in the journal, with its size, and gives it its name.
  void publish(std::size_t number, const std::string& name, JournalEntry entry, bool replaces) const;
  // For a file that the journal does not list, in a folder that exists.
  void put(std::size_t number, const std::string& name, std::string_view content) const;
  // Under its usual name, in place of those of runs with another number of shards.
  void put_report(std::size_t number, std::string_view content) const;

 private:
  std::filesystem::path path_;
  Shard shard_;
  std::filesystem::path work_;
  Descriptor lock_;
  JournalWriter journal_;
};

}  // namespace undistort
