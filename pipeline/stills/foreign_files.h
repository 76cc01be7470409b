#pragma once

// Files that are sound, but of a type that we do not read. A decoder would call them damaged, or give a mere preview.

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace undistort {

struct ForeignFile {
  std::string name;         // "a DNG raw file"
  bool is_picture = false;  // It holds a photograph, which another program can export.

  // "is a DNG raw file, which ...", with what to do about it.
  std::string objection() const;
};

// By the content, of which the start is usually enough, and else by the extension.
std::optional<ForeignFile> identify_foreign_file(const std::filesystem::path& path, std::string_view content);

}  // namespace undistort
