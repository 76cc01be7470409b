#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace undistort {

// Expands a manifest's patterns, within limits on the work for all of them: braces multiply, and so does each * on a
// way through links or "..".
class Wildcards {
 public:
  // The paths, relative to `base`, that fit. A file with that very name wins. Throws UsageError if there is none, or
  // past a limit.
  std::vector<std::filesystem::path> expand(const std::filesystem::path& base, const std::filesystem::path& pattern);

  // What is left of each limit.
  struct Allowance {
    double brace_names = 100'000;
    std::int64_t folders = 100'000;
    std::int64_t entries = 10'000'000;
  };

 private:
  Allowance allowance_;
};

}  // namespace undistort
