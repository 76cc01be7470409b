#include "pipeline/batch/journal.h"

#include <fcntl.h>

#include <cerrno>
#include <fstream>
#include <functional>
#include <nlohmann/json.hpp>

#include "pipeline/batch/recipe.h"
#include "pipeline/output_file.h"
#include "warp/error.h"

namespace undistort {
namespace {

namespace fs = std::filesystem;

constexpr int journal_version = 1;

nlohmann::json json_from_entry(const std::string& output, const JournalEntry& entry) {
  nlohmann::json line = {{"version", journal_version},       {"output", output},       {"generation", entry.generation},
                         {"fingerprint", entry.fingerprint}, {"bytes", entry.bytes},   {"frames", entry.frames},
                         {"cameras", entry.cameras},         {"damage", entry.damage}, {"origin", entry.origin}};
  if (!entry.omissions.empty()) line["omissions"] = entry.omissions;
  if (const std::optional<InputIdentity>& input = entry.input) {
    line["input"] = {{"bytes", input->bytes},
                     {"modified", input->modified},
                     {"changed", input->changed},
                     {"inode", input->inode},
                     {"checksum", input->checksum}};
  }
  return line;
}

JournalEntry entry_from_json(const nlohmann::json& line) {
  JournalEntry entry{line.at("generation"), line.at("origin"),  line.at("fingerprint"), line.at("bytes"),
                     line.at("frames"),     line.at("cameras"), line.at("damage")};
  if (line.contains("omissions")) line.at("omissions").get_to(entry.omissions);
  if (const auto input = line.find("input"); input != line.end()) {
    entry.input = InputIdentity{input->at("bytes"), input->at("modified"), input->at("changed"), input->at("inode"),
                                input->at("checksum")};
  }
  return entry;
}

std::string journal_line(const nlohmann::json& line) {
  return line.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

void read_journal_lines(const fs::path& path, const std::function<void(const nlohmann::json&)>& take) {
  std::ifstream file(path);
  if (!file && errno == ENOENT) return;
  for (std::string text; std::getline(file, text);) {
    try {
      const nlohmann::json line = nlohmann::json::parse(text);
      if (line.at("version") > journal_version) throw UsageError(path.string() + ": is from a later release");
      take(line);
    } catch (const nlohmann::json::exception&) {  // A run ended within this line.
    }
  }
  // On a network file system, a naming file goes stale when its shard removes it. The journal then has its lines.
  if (!file.eof() && (errno != ESTALE || path.extension() == ".jsonl")) {
    throw Error(path.string() + ": cannot read: " + std::generic_category().message(errno));
  }
}

}  // namespace

std::string journal_name(Shard shard) { return shard.name() + ".jsonl"; }

std::string naming_file_name(Shard shard) { return shard.name() + ".naming"; }

std::string naming_line(const NamedEntry& output, std::optional<std::uint64_t> modified) {
  nlohmann::json line = json_from_entry(digest(output.name), output.entry);
  line["name"] = std::vector<std::uint8_t>(output.name.begin(), output.name.end());  // It need not be UTF-8.
  if (modified) line["modified"] = *modified;
  return journal_line(line);
}

std::vector<NamedEntry> read_naming_file(const fs::path& path) {
  std::vector<NamedEntry> named;
  read_journal_lines(path, [&](const nlohmann::json& line) {
    const std::vector<std::uint8_t> name = line.at("name");
    NamedEntry output{{name.begin(), name.end()}, entry_from_json(line)};
    struct stat status {};
    if (lstat((path.parent_path().parent_path() / output.name).c_str(), &status) != 0) return;
    const std::uint64_t modified = identity_from_status(status).modified;
    if (status.st_size != output.entry.bytes || line.value("modified", modified) != modified) return;
    named.push_back(std::move(output));
  });
  return named;
}

Journals::Journals(const fs::path& state_folder) {
  if (!fs::is_directory(state_folder)) return;
  for (const auto& file : fs::directory_iterator(state_folder)) {
    if (file.path().extension() == ".naming") {
      for (NamedEntry& output : read_naming_file(file.path())) take(digest(output.name), std::move(output.entry));
    } else if (file.path().extension() == ".jsonl") {
      read_journal_lines(file.path(),
                         [&](const nlohmann::json& line) { take(line.at("output"), entry_from_json(line)); });
    }
  }
}

// Lines of one generation differ only in what they know of the input, and may lie in different shards' journals.
void Journals::take(const std::string& output, JournalEntry entry) {
  ++lines_;
  const auto rank = [](const JournalEntry& one) { return std::pair(one.generation, one.input.has_value()); };
  JournalEntry& latest = entries_[output];
  if (rank(entry) >= rank(latest)) latest = std::move(entry);
}

const JournalEntry* Journals::find(const std::string& name) const {
  const auto found = entries_.find(digest(name));
  return found != entries_.end() ? &found->second : nullptr;
}

std::string Journals::merged() const {
  std::string lines;
  for (const auto& [output, entry] : entries_) lines += journal_line(json_from_entry(output, entry));
  return lines;
}

JournalWriter::JournalWriter(const fs::path& state_folder, Shard shard)
    : path_(state_folder / journal_name(shard)),
      file_(open(path_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0666)) {
  if (!file_) fail_to_write(path_, errno);
  char last = '\n';
  if (pread(file_.get(), &last, 1, lseek(file_.get(), 0, SEEK_END) - 1) == 1 && last != '\n') append("\n");
}

void JournalWriter::append(std::string_view lines) const {
  while (!lines.empty()) {
    const ssize_t written = write(file_.get(), lines.data(), lines.size());
    if (written <= 0) fail_to_write(path_, written < 0 ? errno : ENOSPC);
    lines.remove_prefix(written);
  }
}

void JournalWriter::add(std::span<const NamedEntry> outputs) const {
  if (outputs.empty()) return;
  std::string lines;
  for (const auto& [name, entry] : outputs) lines += journal_line(json_from_entry(digest(name), entry));
  append(lines);
  sync_file(file_.get(), path_);
}

}  // namespace undistort
