#include "pipeline/encode/sequence_files.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <utility>

#include "config/log.h"
#include "warp/error.h"

namespace undistort {

SequenceFiles::SequenceFiles(const std::filesystem::path& name, NamePattern pattern, const OutputRules& rules)
    : name_(name), pattern_(std::move(pattern)), overwrite_(rules.overwrite()) {
  for (const std::int64_t number : pattern_.existing_numbers()) rules.check(pattern_.path_of(number));
  make_synced_folders(pattern_.folder());
  std::string staging = pattern_.folder() / "frames.partial-XXXXXX";
  if (mkdtemp(staging.data()) == nullptr) fail_to_write(name_, errno);
  staging_ = staging;
}

SequenceFiles::~SequenceFiles() {
  std::error_code ignored;
  if (!staging_.empty()) std::filesystem::remove_all(staging_, ignored);
}

void SequenceFiles::write(std::int64_t number, std::string_view content) const {
  const std::filesystem::path path = pattern_.path_of(number);
  write_whole_file(staging_ / path.filename(), content, path);
  start_writeback(staging_ / path.filename());
}

void SequenceFiles::commit() {
  std::vector<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator(staging_)) files.push_back(entry.path());
  std::ranges::sort(files);
  const auto final_name = [&](const std::filesystem::path& file) { return pattern_.folder() / file.filename(); };
  for (const std::filesystem::path& file : files) {
    if (const auto replaced = overwrite_ ? FilePermissions::of(final_name(file)) : std::nullopt)
      replaced->give_to(file);
  }
  const std::vector<int> errors = try_to_sync(files);
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (errors[i] != 0) fail_to_write(final_name(files[i]), errors[i]);
  }

  const std::filesystem::path staging = keep_partial();
  for (std::size_t i = 0; i < files.size(); ++i) {
    try {
      take_name(files[i], final_name(files[i]), overwrite_);
    } catch (const Error& error) {
      throw Error(fmt::format("{}; that folder holds {} of the sequence's {} files, and the others have their names",
                              error.what(), files.size() - i, files.size()));
    }
  }
  std::error_code ignored;
  std::filesystem::remove(staging, ignored);
  sync_folder_of(name_);
  const std::size_t older = overwrite_ ? pattern_.existing_numbers().size() - files.size() : 0;
  if (older > 0) logger().warn("{}: {} older files also fit this pattern, and were left", name_.string(), older);
}

std::filesystem::path SequenceFiles::keep_partial() { return std::exchange(staging_, {}); }

}  // namespace undistort
