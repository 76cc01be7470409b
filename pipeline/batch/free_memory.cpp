#include "pipeline/batch/free_memory.h"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>

namespace undistort {
namespace {

// What follows a label that begins a line of the file, or "".
std::string labelled_line(const char* file, const std::string& label) {
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(label)) return line.substr(label.size());
  }
  return "";
}

}  // namespace

std::size_t free_memory() {
  const std::string kibibytes = labelled_line("/proc/meminfo", "MemAvailable:");
  std::size_t bytes = kibibytes.empty() ? SIZE_MAX : std::stoull(kibibytes) * 1024;
  std::filesystem::path group = "/sys/fs";
  for (const auto& part : std::filesystem::path("cgroup" + labelled_line("/proc/self/cgroup", "0::"))) {
    group /= part;
    if (std::size_t limit = 0; std::ifstream(group / "memory.max") >> limit) bytes = std::min(bytes, limit);
  }
  return bytes;
}

}  // namespace undistort
