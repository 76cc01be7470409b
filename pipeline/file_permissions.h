#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>

namespace undistort {

// Who may do what with a file: its mode, owner, group and access control list.
class FilePermissions {
 public:
  // Nothing unless the path leads to a regular file.
  static std::optional<FilePermissions> of(const std::filesystem::path& path);

  // Sets as much as this user and the file system allow. If the group cannot be kept, the file's own group gets no
  // more than everybody had.
  void give_to(const std::filesystem::path& file) const;

 private:
  mode_t mode_ = 0;
  uid_t owner_ = 0;
  gid_t group_ = 0;
  std::string acl_;  // As the kernel stores it; empty if there is none.
};

}  // namespace undistort
