#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace undistort::test {

// A new, empty folder that is removed with this object.
class TempDir {
 public:
  TempDir();
  ~TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }
  // Writes a file in the folder and returns its path.
  std::filesystem::path write(const std::filesystem::path& name, std::string_view content) const;

 private:
  std::filesystem::path path_;
};

std::string file_content(const std::filesystem::path& path);

// A path under ../shared, or under $UNDISTORT_SHARED: real calibrations and photographs that belong to other people.
std::filesystem::path shared_path(const std::filesystem::path& name);

#define SKIP_WITHOUT_SHARED(name) \
  if (!std::filesystem::exists(::undistort::test::shared_path(name))) GTEST_SKIP() << "../shared has no " << (name)

}  // namespace undistort::test
