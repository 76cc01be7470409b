#include <spdlog/fmt/fmt.h>
#include <yaml-cpp/binary.h>

#include <algorithm>
#include <cstring>

#include "config/document/parsers.h"

namespace undistort {
namespace {

template <class Number>
std::string packed_numbers_as_text(const std::vector<unsigned char>& bytes, std::size_t start) {
  std::string text;
  for (Number number = 0; start + sizeof number <= bytes.size(); start += sizeof number) {
    std::memcpy(&number, &bytes[start], sizeof number);
    text += fmt::format("{} ", static_cast<double>(number));
  }
  return text;
}

}  // namespace

void unpack_opencv_base64(Field& field) {
  for (const auto& child : field.children()) unpack_opencv_base64(*child);
  if (field.key() != "data" || field.text().size() > largest_wanted_array) return;
  std::string code = field.text().substr(field.text().starts_with("$base64$") ? 8 : 0);
  std::erase_if(code, [](char c) { return c == ' ' || c == '\n'; });
  // yaml-cpp 0.7 reads outside its table for any byte past ASCII.
  if (std::any_of(code.begin(), code.end(), [](unsigned char c) { return c > 0x7F; })) return;

  // The numbers follow their type, such as `1d`, which is padded with spaces.
  constexpr std::size_t header_bytes = 24;
  const std::vector<unsigned char> bytes = YAML::DecodeBase64(code);
  if (bytes.size() < header_bytes || bytes[header_bytes - 1] != ' ') return;
  const unsigned char type =
      *std::find_if(bytes.begin(), bytes.end(), [](unsigned char c) { return c < '0' || c > '9'; });
  if (type == 'd') field.set_text(packed_numbers_as_text<double>(bytes, header_bytes));
  if (type == 'f') field.set_text(packed_numbers_as_text<float>(bytes, header_bytes));
  if (type == 'i') field.set_text(packed_numbers_as_text<int>(bytes, header_bytes));
}

}  // namespace undistort
