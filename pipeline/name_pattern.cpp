#include "pipeline/name_pattern.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <charconv>

namespace undistort {

std::optional<NamePattern> NamePattern::parse(const std::filesystem::path& path) {
  const std::string name = path.filename();
  std::optional<NamePattern> pattern;
  for (std::size_t at = name.find('%'); at != name.npos; at = name.find('%', at + 1)) {
    const std::size_t end = name.find_first_not_of("0123456789", at + 1);
    if (end == name.npos || name[end] != 'd' || end - at > 4) continue;
    // "%20d" is more likely an escaped space than a number.
    if (end - at > 2 && name[at + 1] != '0') continue;
    if (pattern) return std::nullopt;
    pattern.emplace();
    pattern->folder_ = path.parent_path();
    pattern->prefix_ = name.substr(0, at);
    pattern->suffix_ = name.substr(end + 1);
    std::from_chars(&name[at + 1], &name[end], pattern->digits_);
  }
  return pattern;
}

std::string NamePattern::name_of(std::int64_t number) const {
  return fmt::format("{}{:0{}}{}", prefix_, number, digits_, suffix_);
}

std::filesystem::path NamePattern::path_of(std::int64_t number) const { return folder_ / name_of(number); }

std::vector<std::int64_t> NamePattern::existing_numbers() const {
  std::vector<std::int64_t> numbers;
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator(folder_ / ".", missing)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(prefix_)) continue;
    std::int64_t number = -1;
    std::from_chars(name.data() + prefix_.size(), name.data() + name.size(), number);
    if (number >= 0 && name == name_of(number)) numbers.push_back(number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

}  // namespace undistort
