#pragma once

#include <sys/stat.h>

#include <array>
#include <filesystem>
#include <utility>
#include <vector>

namespace undistort {

// Notices when files have been rewritten or replaced. Unlike inotify, looking works through links and over networks.
class FileWatch {
 public:
  explicit FileWatch(std::vector<std::filesystem::path> files) : files_(std::move(files)) {}

  // True once for each change, when the files have been the same at two calls, and so are not being written.
  bool has_settled_change() {
    const Stamps now = look();
    return std::exchange(last_seen_, now) == now && std::exchange(taken_, now) != now;
  }

 private:
  using Stamps = std::vector<std::array<std::int64_t, 4>>;

  Stamps look() const {
    Stamps stamps;
    for (const std::filesystem::path& file : files_) {
      struct stat status {};
      // A pipe has been read, and cannot be read again.
      if (stat(file.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) status = {};
      stamps.push_back(
          {static_cast<std::int64_t>(status.st_ino), status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec});
    }
    return stamps;
  }

  std::vector<std::filesystem::path> files_;
  Stamps taken_ = look();
  Stamps last_seen_ = taken_;
};

}  // namespace undistort
