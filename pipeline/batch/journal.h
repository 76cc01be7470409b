#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "pipeline/batch/batch_settings.h"
#include "pipeline/batch/descriptor.h"

namespace undistort {

// An output that a run has made. docs/batch.md gives the format, which later releases must go on reading.
struct JournalEntry {
  std::int64_t generation = 0;
  std::string origin;
  std::string fingerprint;
  std::int64_t bytes = 0;
  std::int64_t frames = 0;
  std::vector<std::string> cameras;
  std::string damage;
};

std::string journal_name(Shard shard);

// What all shards' journals in a state folder say. Throws Error if they cannot be read.
class Journals {
 public:
  explicit Journals(const std::filesystem::path& state_folder);

  // The latest entry for the output of this name, or null.
  const JournalEntry* find(const std::string& name) const;
  // By the digests of the outputs' names.
  const std::unordered_map<std::string, JournalEntry>& entries() const { return entries_; }
  // Whether at least half of all lines have been superseded.
  bool is_bloated() const { return lines_ >= 2 * entries_.size(); }
  // One journal that says the same.
  std::string merged() const;

 private:
  void read(const std::filesystem::path& path);

  std::size_t lines_ = 0;
  std::unordered_map<std::string, JournalEntry> entries_;
};

// A shard's own journal, to which any thread of its processes may add. Failures throw Error.
class JournalWriter {
 public:
  JournalWriter(const std::filesystem::path& state_folder, Shard shard);

  void add(const std::string& name, const JournalEntry& entry) const;

 private:
  void append(const std::string& line) const;

  std::filesystem::path path_;
  Descriptor file_;
};

}  // namespace undistort
