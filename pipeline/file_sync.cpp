#include "pipeline/file_sync.h"

#include <fcntl.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <system_error>
#include <thread>

#include "pipeline/batch/descriptor.h"
#include "pipeline/output_file.h"

namespace undistort {
namespace {

// They only wait. This many keep up with thousands of files a second on a disk that takes 10 ms for a sync.
constexpr std::size_t most_syncing_threads = 32;

int error_of_fsync(int descriptor) {
  int result = 0;
  while ((result = fsync(descriptor)) != 0 && errno == EINTR) {
  }
  return result == 0 || errno == EINVAL || errno == ENOTSUP || errno == ENOSYS ? 0 : errno;
}

int error_of_syncing(const std::filesystem::path& path) {
  Descriptor file(open(path.empty() ? "." : path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file && errno == EACCES) {
    file = Descriptor(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    // A drop folder, which may be written but not read, cannot be synced.
    if (!file) return 0;
  }
  return file ? error_of_fsync(file.get()) : errno;
}

}  // namespace

void sync_file(int descriptor, const std::filesystem::path& name) {
  if (const int error = error_of_fsync(descriptor)) fail_to_write(name, error);
}

void sync_folder(const std::filesystem::path& folder) {
  if (const int error = error_of_syncing(folder)) fail_to_write(folder.empty() ? "." : folder, error);
}

void sync_folder_of(const std::filesystem::path& name) {
  if (const int error = error_of_syncing(name.parent_path())) {
    fail_with(error, name.string() + ": is written, but may not outlast a power cut, as its folder cannot be synced: " +
                         std::generic_category().message(error));
  }
}

void make_synced_folders(const std::filesystem::path& folder) {
  std::error_code error;
  if (folder.empty() || std::filesystem::is_directory(folder, error)) return;
  const std::filesystem::path parent = folder.parent_path();
  if (!std::filesystem::exists(parent, error)) make_synced_folders(parent);
  std::filesystem::create_directories(folder, error);
  if (error) fail_to_write(folder, error.value());
  sync_folder(parent);
}

void start_writeback(const std::filesystem::path& file) {
  const Descriptor opened(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  if (opened) sync_file_range(opened.get(), 0, 0, SYNC_FILE_RANGE_WRITE);  // The sync reports any failure.
}

std::vector<int> try_to_sync(std::span<const std::filesystem::path> paths) {
  std::vector<int> errors(paths.size());
  std::atomic<std::size_t> next = 0;
  const auto sync_the_rest = [&] {
    for (std::size_t i = next++; i < paths.size(); i = next++) errors[i] = error_of_syncing(paths[i]);
  };
  std::vector<std::jthread> helpers;
  try {
    while (helpers.size() + 1 < std::min(paths.size(), most_syncing_threads) && next < paths.size()) {
      helpers.emplace_back(sync_the_rest);
    }
  } catch (const std::system_error&) {  // Fewer threads only take longer.
  }
  sync_the_rest();
  helpers.clear();
  return errors;
}

}  // namespace undistort
