#include "pipeline/encode/sequence_files.h"

#include <cerrno>
#include <cstdlib>
#include <utility>

#include "config/log.h"

namespace undistort {

SequenceFiles::SequenceFiles(const std::filesystem::path& name, NamePattern pattern, const OutputRules& rules)
    : name_(name), pattern_(std::move(pattern)), overwrite_(rules.overwrite()) {
  for (const std::int64_t number : pattern_.existing_numbers()) rules.check(pattern_.path_of(number));
  std::error_code error;
  if (!pattern_.folder().empty()) std::filesystem::create_directories(pattern_.folder(), error);
  if (error) fail_to_write(name_, error.value());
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
}

void SequenceFiles::commit() {
  const std::filesystem::path staging = keep_partial();  // If a name cannot be taken, the rest stay.
  std::size_t written = 0;
  for (const auto& entry : std::filesystem::directory_iterator(staging)) {
    take_name(entry.path(), pattern_.folder() / entry.path().filename(), overwrite_);
    ++written;
  }
  std::filesystem::remove(staging);
  const std::size_t older = overwrite_ ? pattern_.existing_numbers().size() - written : 0;
  if (older > 0) logger().warn("{}: {} older files also fit this pattern, and were left", name_.string(), older);
}

std::filesystem::path SequenceFiles::keep_partial() { return std::exchange(staging_, {}); }

}  // namespace undistort
