#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace undistort {

// Whether a path, by its spelling, stays in the folder that it is relative to.
bool stays_inside(const std::filesystem::path& path);
// Whether a path is a folder or lies below it. Both are canonical.
bool lies_within(const std::filesystem::path& path, const std::filesystem::path& folder);

// Names within a folder for paths that are relative to `base`. Those that stay inside are kept. The others begin below
// the deepest folder that holds them all, and are put into `shelter`.
std::vector<std::filesystem::path> confined_names(std::span<const std::filesystem::path> paths,
                                                  const std::filesystem::path& base,
                                                  const std::filesystem::path& shelter = {});

// The name with this extension, unless that is empty.
std::filesystem::path with_type(std::filesystem::path name, const std::string& type);

}  // namespace undistort
