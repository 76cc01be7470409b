#include "pipeline/file_permissions.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <algorithm>

#include "pipeline/batch/descriptor.h"

namespace undistort {
namespace {

constexpr const char* acl_attribute = "system.posix_acl_access";

}  // namespace

std::optional<FilePermissions> FilePermissions::of(const std::filesystem::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  FilePermissions permissions;
  permissions.mode_ = status.st_mode & ALLPERMS;
  permissions.owner_ = status.st_uid;
  permissions.group_ = status.st_gid;
  std::string& acl = permissions.acl_;
  acl.resize(std::max<ssize_t>(0, getxattr(path.c_str(), acl_attribute, nullptr, 0)));
  if (!acl.empty()) acl.resize(std::max<ssize_t>(0, getxattr(path.c_str(), acl_attribute, acl.data(), acl.size())));
  return permissions;
}

void FilePermissions::give_to(const std::filesystem::path& file) const {
  // Through a descriptor, so that a link which is put in the file's place leads nowhere.
  const Descriptor opened(open(file.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (!opened) return;
  const int descriptor = opened.get();
  mode_t mode = mode_;
  const bool keeps_group = fchown(descriptor, -1, group_) == 0;
  if (fchown(descriptor, owner_, -1) != 0) mode &= ~S_ISUID;
  const bool keeps_acl =
      keeps_group && !acl_.empty() && fsetxattr(descriptor, acl_attribute, acl_.data(), acl_.size(), 0) == 0;
  if (!keeps_acl) fremovexattr(descriptor, acl_attribute);  // The one that a new file inherits from its folder.
  // With an ACL, the group's bits are the most that any entry allows, and not what the group may do.
  if (!keeps_group || (!acl_.empty() && !keeps_acl)) mode &= ~(S_ISGID | S_IRWXG) | (mode & S_IRWXO) << 3;
  fchmod(descriptor, mode);
}

}  // namespace undistort
