#include "pipeline/batch/journal.h"

#include <fcntl.h>

#include <cerrno>
#include <fstream>
#include <nlohmann/json.hpp>

#include "pipeline/batch/recipe.h"
#include "pipeline/output_file.h"
#include "warp/error.h"

namespace undistort {
namespace {

constexpr int journal_version = 1;

std::string journal_line(const std::string& output, const JournalEntry& entry) {
  const nlohmann::json line = {
      {"version", journal_version},       {"output", output},       {"generation", entry.generation},
      {"fingerprint", entry.fingerprint}, {"bytes", entry.bytes},   {"frames", entry.frames},
      {"cameras", entry.cameras},         {"damage", entry.damage}, {"origin", entry.origin}};
  return line.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

}  // namespace

std::string journal_name(Shard shard) { return shard.name() + ".jsonl"; }

void Journals::read(const std::filesystem::path& path) {
  std::ifstream file(path);
  for (std::string text; std::getline(file, text); ++lines_) {
    try {
      const nlohmann::json line = nlohmann::json::parse(text);
      if (line.at("version") > journal_version) throw UsageError(path.string() + ": is from a later release");
      JournalEntry entry{line.at("generation"), line.at("origin"),  line.at("fingerprint"), line.at("bytes"),
                         line.at("frames"),     line.at("cameras"), line.at("damage")};
      JournalEntry& latest = entries_[line.at("output")];
      if (entry.generation >= latest.generation) latest = std::move(entry);
    } catch (const nlohmann::json::exception&) {  // A run ended within this line, and so before its output had a name.
    }
  }
  if (!file.eof()) throw Error(path.string() + ": cannot read: " + std::generic_category().message(errno));
}

Journals::Journals(const std::filesystem::path& state_folder) {
  if (!std::filesystem::is_directory(state_folder)) return;
  for (const auto& file : std::filesystem::directory_iterator(state_folder)) {
    if (file.path().extension() == ".jsonl") read(file.path());
  }
}

const JournalEntry* Journals::find(const std::string& name) const {
  const auto found = entries_.find(digest(name));
  return found != entries_.end() ? &found->second : nullptr;
}

std::string Journals::merged() const {
  std::string lines;
  for (const auto& [output, entry] : entries_) lines += journal_line(output, entry);
  return lines;
}

JournalWriter::JournalWriter(const std::filesystem::path& state_folder, Shard shard)
    : path_(state_folder / journal_name(shard)),
      file_(open(path_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0666)) {
  if (!file_) fail_to_write(path_, errno);
  char last = '\n';
  if (pread(file_.get(), &last, 1, lseek(file_.get(), 0, SEEK_END) - 1) == 1 && last != '\n') append("\n");
}

void JournalWriter::append(const std::string& line) const {
  const ssize_t written = write(file_.get(), line.data(), line.size());
  if (written == std::ssize(line)) return;
  const int error = written < 0 ? errno : ENOSPC;
  if (written > 0 && line != "\n") append("\n");  // So that the next entry has a line of its own.
  fail_to_write(path_, error);
}

void JournalWriter::add(const std::string& name, const JournalEntry& entry) const {
  append(journal_line(digest(name), entry));
}

}  // namespace undistort
