#include "pipeline/batch/output_names.h"

#include <algorithm>

namespace undistort {

namespace fs = std::filesystem;

bool stays_inside(const fs::path& path) {
  const fs::path normal = path.lexically_normal();
  return normal.empty() || (normal.is_relative() && *normal.begin() != "..");
}

bool lies_within(const fs::path& path, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end();
}

std::vector<fs::path> confined_names(std::span<const fs::path> paths, const fs::path& base, const fs::path& shelter) {
  const fs::path origin = fs::current_path() / base;
  std::vector<fs::path> names;
  fs::path common;
  for (const fs::path& path : paths) {
    fs::path& name = names.emplace_back((stays_inside(path) ? path : origin / path).lexically_normal());
    if (!name.has_filename()) name = name.parent_path();
    if (name.is_relative()) continue;
    if (common.empty()) common = name.parent_path();
    while (!lies_within(name.parent_path(), common)) common = common.parent_path();
  }
  for (fs::path& name : names) {
    if (name.is_absolute()) name = shelter / name.lexically_relative(common);
  }
  return names;
}

fs::path with_type(fs::path name, const std::string& type) {
  if (!type.empty()) name.replace_extension(type);
  return name;
}

}  // namespace undistort
