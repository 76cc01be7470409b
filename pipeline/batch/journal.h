#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "pipeline/batch/batch_settings.h"
#include "pipeline/batch/descriptor.h"
#include "pipeline/batch/input_identity.h"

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
  std::vector<std::string> omissions;
  std::optional<InputIdentity> input;  // Early releases did not note it.
};

struct NamedEntry {
  std::string name;  // Of the output, within the output folder.
  JournalEntry entry;
};

std::string journal_name(Shard shard);

// Outputs take their names before they enter the journal. So that a run which ends in between leaves none unaccounted
// for, they are first listed in the shard's naming file, whose lines hold only for files that did get their names.
std::string naming_file_name(Shard shard);
// `modified` is the output's time, which is needed if it replaces a file, since that may be of the same size.
std::string naming_line(const NamedEntry& output, std::optional<std::uint64_t> modified);
// Those of its outputs that have their names. Throws Error if it exists and cannot be read.
std::vector<NamedEntry> read_naming_file(const std::filesystem::path& path);

// What all shards' journals and naming files in a state folder say. Throws Error if they cannot be read.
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
  void take(const std::string& output, JournalEntry entry);

  std::size_t lines_ = 0;
  std::unordered_map<std::string, JournalEntry> entries_;
};

// A shard's own journal. One thread at a time may add to it. Failures throw Error.
class JournalWriter {
 public:
  JournalWriter(const std::filesystem::path& state_folder, Shard shard);

  // Returns when the lines are on the disk.
  void add(std::span<const NamedEntry> outputs) const;

 private:
  void append(std::string_view lines) const;

  std::filesystem::path path_;
  Descriptor file_;
};

}  // namespace undistort
