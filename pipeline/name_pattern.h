#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace undistort {

// The names of a numbered sequence: a path whose last part holds one %d or %04d. All else in it is literal.
class NamePattern {
 public:
  // Nothing if the path is not such a pattern.
  static std::optional<NamePattern> parse(const std::filesystem::path& path);

  const std::filesystem::path& folder() const { return folder_; }
  std::filesystem::path path_of(std::int64_t number) const;
  // The numbers of the files that exist now, in rising order.
  std::vector<std::int64_t> existing_numbers() const;

 private:
  std::string name_of(std::int64_t number) const;

  std::filesystem::path folder_;
  std::string prefix_;
  std::string suffix_;
  int digits_ = 1;
};

}  // namespace undistort
