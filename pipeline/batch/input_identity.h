#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <string>

// Telling whether the file at a path is the one that an earlier run read there. Cameras number the pictures of every
// memory card alike, so the path does not tell.

namespace undistort {

struct InputIdentity {
  std::int64_t bytes = 0;
  std::uint64_t modified = 0;  // The file's mtime and ctime, in nanoseconds.
  std::uint64_t changed = 0;
  std::uint64_t inode = 0;
  std::string checksum;  // Of samples of the content. Empty if that has not been read.

  bool has_same_status(const InputIdentity& other) const {
    return bytes == other.bytes && modified == other.modified && changed == other.changed && inode == other.inode;
  }
};

// Without a checksum.
InputIdentity identity_from_status(const struct stat& status);
// With one. Throws Error.
InputIdentity read_identity(const std::filesystem::path& input);

// Whether the input, which is `now`, has the content of `earlier`, or has grown from it as an unfinished copy does.
// Reads it only if its status leaves that open. Throws Error.
bool is_same_input(const std::filesystem::path& input, const InputIdentity& now, const InputIdentity& earlier);

// For an output whose journal entry has no identity: whether the file system shows that nothing has been changed,
// moved or mounted on the way to the input since the output was written.
bool is_untouched_since(const std::filesystem::path& input, const std::filesystem::path& output);

}  // namespace undistort
