#include "pipeline/batch/resume.h"

#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <utility>

#include "pipeline/output_file.h"
#include "warp/error.h"

namespace undistort {

namespace fs = std::filesystem;

namespace {

[[noreturn]] void refuse_other_input(const std::string& output, const JournalEntry& entry, const std::string& origin) {
  const char* cause = entry.origin != origin ? "was made from another input"
                      : entry.input ? "was made from another input at the same path, or before the input was edited"
                                    : "was made from another input or with other options, by a release that did not "
                                      "note which";
  throw UsageError(output + ": " + cause + "; give -o another folder, or --overwrite replaces such files");
}

class OutputComparison {
 public:
  OutputComparison(BatchPlan& plan, const BatchSettings& settings)
      : plan_(plan),
        settings_(settings),
        journals_(settings.output / batch_state_folder),
        replacing_(true, plan.sources) {}

  EarlierOutputs run() {
    for (BatchFile& file : plan_.files) {
      if (file.outcome.status == FileStatus::pending) compare(file);
    }
    if (!settings_.overwrite) check_other_shards_documents();
    keep_removable_leftovers();
    return std::move(earlier_);
  }

 private:
  std::string path_of(const std::string& name) const { return settings_.output.string() + "/" + name; }

  bool is_intact(const std::string& name, const JournalEntry* entry) const {
    struct stat status {};
    return entry != nullptr && lstat(path_of(name).c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
           status.st_size == entry->bytes;
  }

  bool has_camera(const std::string& name) {
    const auto [known, is_new] = cameras_present_.try_emplace(name);
    if (is_new) known->second = fs::exists(settings_.output / name);
    return known->second;
  }

  // Throws Error if the input cannot be read.
  bool is_made_from(const BatchFile& file, const JournalEntry& entry) const {
    if (entry.origin != file.origin) return false;
    if (entry.input) return is_same_input(file.input, file.identity, *entry.input);
    // The fingerprint alone does not show whether the input or an option has changed.
    return entry.fingerprint == file.fingerprint || is_untouched_since(file.input, path_of(file.name));
  }

  // A data set's own files are its calibration, and may change. It is the same data set while it has a picture from
  // before. Otherwise its files would leave the earlier pictures, if there are any, without their cameras.
  bool is_same_data_set(int data_set) {
    const auto is_from_before = [&](const BatchFile& file) {
      const Treatment& treatment = plan_.treatments[file.treatment];
      if (file.name.empty() || treatment.data_set != data_set || treatment.document) return false;
      const JournalEntry* entry = journals_.find(file.name);
      try {
        return entry != nullptr && is_made_from(file, *entry);
      } catch (const Error&) {
        return false;
      }
    };
    const auto is_picture = [](const auto& entry) { return entry.second.frames > 0; };
    const auto [known, is_new] = data_sets_.try_emplace(data_set);
    if (is_new) {
      known->second = std::ranges::any_of(plan_.files, is_from_before) ||
                      std::ranges::any_of(plan_.other_shards_files, is_from_before) ||
                      std::ranges::none_of(journals_.entries(), is_picture);
    }
    return known->second;
  }

  bool is_changed_document(const BatchFile& file, const JournalEntry& entry) {
    const Treatment& treatment = plan_.treatments[file.treatment];
    return treatment.document && entry.origin == file.origin && is_same_data_set(treatment.data_set);
  }

  void compare(BatchFile& file) {
    const JournalEntry* entry = journals_.find(file.name);
    file.generation = entry != nullptr ? entry->generation : 0;
    if (!is_intact(file.name, entry)) return compare_with_stranger(file, entry);

    bool is_own = false;
    try {
      is_own = is_made_from(file, *entry);
    } catch (const Error& error) {
      file.outcome = {FileStatus::failed, error.what()};
      return;
    }
    const bool is_current = is_own && entry->fingerprint == file.fingerprint;
    if (is_current && !settings_.redo &&
        std::ranges::all_of(entry->cameras, [&](const std::string& name) { return has_camera(name); })) {
      return keep(file, *entry);
    }

    file.replaces = true;
    file.outcome.message = is_current ? "again" : "changed";
    earlier_.cameras.insert(entry->cameras.begin(), entry->cameras.end());
    replacing_.check(path_of(file.name));
    if (settings_.overwrite) return;
    if (is_own) {
      file.required_input = entry->input.value_or(file.identity);
    } else if (!is_changed_document(file, *entry)) {
      refuse_other_input(path_of(file.name), *entry, file.origin);
    }
  }

  // What has the name, if anything does, is not what the journal describes.
  void compare_with_stranger(BatchFile& file, const JournalEntry* entry) {
    file.outcome.message = entry == nullptr ? "new" : entry->fingerprint == file.fingerprint ? "again" : "changed";
    if (entry != nullptr) earlier_.cameras.insert(entry->cameras.begin(), entry->cameras.end());
    const std::string path = path_of(file.name);
    struct stat status {};
    file.replaces = lstat(path.c_str(), &status) == 0;
    if (!file.replaces) return;
    replacing_.check(path);
    if (settings_.overwrite || (entry != nullptr && status.st_size == 0)) return;
    throw UsageError(path + (entry != nullptr ? ": has changed since it was made" : ": exists, and no batch made it") +
                     "; --overwrite replaces such files");
  }

  void keep(BatchFile& file, const JournalEntry& entry) {
    file.outcome = {entry.damage.empty() ? FileStatus::unchanged : FileStatus::damaged, entry.damage, entry.cameras,
                    entry.frames};
    file.outcome.omissions = entry.omissions;
    if (entry.input && entry.input->has_same_status(file.identity)) return;
    std::optional<InputIdentity>& input = earlier_.confirmed.emplace_back(NamedEntry{file.name, entry}).entry.input;
    input = file.identity;
    if (entry.input && entry.input->bytes == file.identity.bytes) input->checksum = entry.input->checksum;
  }

  // Every shard refuses another data set, since the pictures of one that went ahead would make it pass for the same.
  void check_other_shards_documents() {
    for (const BatchFile& file : plan_.other_shards_files) {
      if (!plan_.treatments[file.treatment].document || file.outcome.status != FileStatus::pending) continue;
      const JournalEntry* entry = journals_.find(file.name);
      if (is_intact(file.name, entry) && !is_made_from(file, *entry) && !is_changed_document(file, *entry)) {
        refuse_other_input(path_of(file.name), *entry, file.origin);
      }
    }
  }

  // What no batch made, or what was changed since, is the user's.
  void keep_removable_leftovers() {
    std::erase_if(plan_.leftovers, [&](const Leftover& leftover) {
      const JournalEntry* entry = journals_.find(leftover.name);
      if (!is_intact(leftover.name, entry)) return true;
      if (!settings_.overwrite && (entry->origin != leftover.origin || !is_same_data_set(leftover.data_set))) {
        refuse_other_input(path_of(leftover.name), *entry, leftover.origin);
      }
      return settings_.shard.index > 0;
    });
  }

  BatchPlan& plan_;
  const BatchSettings& settings_;
  const Journals journals_;
  const OutputRules replacing_;
  std::map<std::string, bool> cameras_present_;
  std::map<int, bool> data_sets_;
  EarlierOutputs earlier_;
};

}  // namespace

EarlierOutputs compare_with_outputs(BatchPlan& plan, const BatchSettings& settings) {
  return OutputComparison(plan, settings).run();
}

void remove_superseded(EarlierOutputs earlier, const BatchPlan& plan, const OutputFolder& folder, Shard shard) {
  const fs::path& output = folder.path();
  std::error_code ignored;
  for (const Leftover& leftover : plan.leftovers) fs::remove(output / leftover.name, ignored);
  const auto was_remade = [](const BatchFile& file) { return file.generation > 0 && file.is_made; };
  if (earlier.confirmed.empty() && std::ranges::none_of(plan.files, was_remade)) return;
  std::set<std::string>& cameras = earlier.cameras;
  const Journals journals(output / batch_state_folder);
  for (const auto& [name, entry] : journals.entries()) {
    for (const std::string& camera : entry.cameras) cameras.erase(camera);
  }
  for (const std::string& camera : cameras) {
    const fs::path path = output / fs::path(camera).filename();
    const auto is_this = [&](const fs::path& source) { return fs::equivalent(source, path, ignored); };
    if (std::ranges::none_of(plan.sources, is_this)) fs::remove(path, ignored);
  }
  // On a network file system, replacing a journal would break another shard's reading of it.
  if (shard.count == 1 && journals.is_bloated()) {
    folder.put(plan.files.size(), fs::path(batch_state_folder) / journal_name(shard), journals.merged());
  }
}

}  // namespace undistort
