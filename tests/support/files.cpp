#include "tests/support/files.h"

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace undistort::test {

TempDir::TempDir() {
  std::string name = std::filesystem::temp_directory_path() / "undistort-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  path_ = name;
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path TempDir::write(const std::filesystem::path& name, std::string_view content) const {
  std::ofstream(path_ / name, std::ios::binary) << content;
  return path_ / name;
}

std::string file_content(const std::filesystem::path& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

std::filesystem::path shared_path(const std::filesystem::path& name) {
  const char* root = std::getenv("UNDISTORT_SHARED");
  return std::filesystem::absolute(root != nullptr ? root : "../shared") / name;
}

}  // namespace undistort::test
