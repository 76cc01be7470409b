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

[[noreturn]] void refuse_other_origin(const std::string& output) {
  throw UsageError(output +
                   ": was made from another input; give -o another folder, or --overwrite replaces such files");
}

// What no batch made, or what was changed since, is the user's.
void keep_removable(std::vector<Leftover>& leftovers, const Journals& journals, const BatchSettings& settings) {
  std::erase_if(leftovers, [&](const Leftover& leftover) {
    const fs::path path = settings.output / leftover.name;
    const JournalEntry* entry = journals.find(leftover.name);
    std::error_code unreachable;
    if (entry == nullptr || std::cmp_not_equal(fs::file_size(path, unreachable), entry->bytes)) return true;
    if (entry->origin != leftover.origin && !settings.overwrite) refuse_other_origin(path);
    return false;
  });
}

}  // namespace

std::set<std::string> compare_with_outputs(BatchPlan& plan, const BatchSettings& settings) {
  const Journals journals(settings.output / batch_state_folder);
  const OutputRules replacing(true, plan.sources);
  std::map<std::string, bool> cameras_present;
  const auto is_present = [&](const std::string& camera) {
    const auto [known, is_new] = cameras_present.try_emplace(camera);
    if (is_new) known->second = fs::exists(settings.output / camera);
    return known->second;
  };

  std::set<std::string> earlier_cameras;
  for (BatchFile& file : plan.files) {
    if (file.outcome.status != FileStatus::pending) continue;
    const std::string path = settings.output.string() + "/" + file.name;
    const JournalEntry* entry = journals.find(file.name);
    struct stat status {};
    file.replaces = lstat(path.c_str(), &status) == 0;
    file.generation = entry != nullptr ? entry->generation : 0;
    const bool is_intact = entry != nullptr && S_ISREG(status.st_mode) && status.st_size == entry->bytes;
    const bool is_current = entry != nullptr && entry->fingerprint == file.fingerprint;
    if (is_intact && is_current && !settings.redo && std::ranges::all_of(entry->cameras, is_present)) {
      file.outcome = {entry->damage.empty() ? FileStatus::unchanged : FileStatus::damaged, entry->damage,
                      entry->cameras, entry->frames};
      continue;
    }

    file.outcome.message = entry == nullptr ? "new" : is_current ? "again" : "changed";
    if (entry != nullptr) earlier_cameras.insert(entry->cameras.begin(), entry->cameras.end());
    if (!file.replaces) continue;
    replacing.check(path);
    // A power cut leaves empty files.
    if (!settings.overwrite && !is_intact && (entry == nullptr || status.st_size > 0)) {
      throw UsageError(path +
                       (entry != nullptr ? ": has changed since it was made" : ": exists, and no batch made it") +
                       "; --overwrite replaces such files");
    }
    if (!settings.overwrite && is_intact && entry->origin != file.origin) refuse_other_origin(path);
  }
  keep_removable(plan.leftovers, journals, settings);
  return earlier_cameras;
}

void remove_superseded(std::set<std::string> cameras, const BatchPlan& plan, const OutputFolder& folder, Shard shard) {
  const fs::path& output = folder.path();
  std::error_code ignored;
  for (const Leftover& leftover : plan.leftovers) fs::remove(output / leftover.name, ignored);
  const auto was_remade = [](const BatchFile& file) { return file.generation > 0 && file.is_made; };
  if (std::ranges::none_of(plan.files, was_remade)) return;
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
