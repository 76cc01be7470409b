#include "config/document/text.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <fstream>
#include <memory>
#include <utility>

#include "config/document/field.h"
#include "warp/error.h"

namespace undistort {
namespace {

std::string utf8_from_utf16(std::string bytes) {
  const std::unique_ptr<void, int (*)(iconv_t)> converter(iconv_open("UTF-8", "UTF-16"), iconv_close);
  std::string text(2 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv(converter.get(), &in, &in_left, &out, &out_left);
  if (in_left > 0) throw UsageError("the UTF-16 text is damaged");
  text.resize(text.size() - out_left);
  return text;
}

std::string_view take_content_line(std::string_view& text, std::string_view comment_marks) {
  for (std::string_view line; !(line = take_piece(text, "\n")).empty();) {
    line = without_blanks(line.substr(0, line.find_first_of(comment_marks)));
    if (!line.empty()) return line;
  }
  return {};
}

}  // namespace

std::string read_bytes(const std::filesystem::path& path, std::uintmax_t max_megabytes) {
  const auto check_size = [&](std::uintmax_t size) {
    if (size > max_megabytes << 20)
      throw UsageError("the file is larger than " + std::to_string(max_megabytes) + " MB");
  };
  std::string bytes;
  std::error_code has_no_size;
  if (const std::uintmax_t size = std::filesystem::file_size(path, has_no_size); !has_no_size) {
    check_size(size);
    bytes.reserve(size);
  }
  std::ifstream file(path, std::ios::binary);
  std::array<char, 1 << 16> block{};
  while (file.read(block.data(), block.size()).gcount() > 0) {
    bytes.append(block.data(), file.gcount());
    check_size(bytes.size());
  }
  if (!file.eof()) throw UsageError(std::string("cannot read it: ") + std::strerror(errno));
  return bytes;
}

std::string without_byte_order_mark(std::string bytes) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) bytes = utf8_from_utf16(std::move(bytes));
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  return bytes;
}

std::string decode_text(std::string bytes) {
  bytes = without_byte_order_mark(std::move(bytes));
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (bytes[i] == '\r' && bytes[i + 1] != '\n') bytes[i] = '\n';
  }
  // Text that was copied from a web page has no-break spaces.
  for (std::size_t at = 0; (at = bytes.find("\xC2\xA0", at)) != std::string::npos;) bytes.replace(at, 2, " \r");
  std::erase(bytes, '\r');
  return bytes;
}

std::string_view without_blanks(std::string_view line) {
  line.remove_prefix(std::min(line.find_first_not_of(" \t\r"), line.size()));
  return line.substr(0, line.find_last_not_of(" \t\r") + 1);
}

std::string_view take_piece(std::string_view& text, std::string_view separators) {
  // find_first_of would call memchr for every character.
  const auto is_separator = [&](char c) { return std::count(separators.begin(), separators.end(), c) > 0; };
  const auto begin = std::find_if_not(text.begin(), text.end(), is_separator);
  const auto end = std::find_if(begin, text.end(), is_separator);
  text = {end, text.end()};
  return {begin, end};
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  for (std::string_view piece; !(piece = take_piece(text, separators)).empty();) pieces.push_back(piece);
  return pieces;
}

std::vector<std::string_view> content_lines(std::string_view text, std::string_view comment_marks) {
  limit_marks(text, "\n", 1'000'000);
  std::vector<std::string_view> lines;
  for (std::string_view line; !(line = take_content_line(text, comment_marks)).empty();) lines.push_back(line);
  return lines;
}

std::string_view first_content_line(std::string_view text, std::string_view comment_marks) {
  return take_content_line(text, comment_marks);
}

void limit_marks(std::string_view text, std::string_view marks, std::ptrdiff_t most) {
  for (const char mark : marks) most -= std::count(text.begin(), text.end(), mark);
  if (most < 0) throw UsageError(too_many_message);
}

std::string simplified(std::string_view name) {
  std::string key;
  for (const char c : name) {
    if (c >= 'A' && c <= 'Z') key += static_cast<char>(c - 'A' + 'a');
    if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9')) key += c;
  }
  return key;
}

std::vector<std::string> name_words(std::string_view name) {
  const auto is_capital = [](char c) { return c >= 'A' && c <= 'Z'; };
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto is_small = [](char c) { return (c >= 'a' && c <= 'z') || (c & 0x80) != 0; };
  std::vector<std::string> words;
  char last = ' ';
  for (const char c : name) {
    const char previous = std::exchange(last, c);
    if (!is_capital(c) && !is_digit(c) && !is_small(c)) continue;
    const bool continues =
        is_digit(c) ? is_digit(previous) : is_capital(previous) || (is_small(c) && is_small(previous));
    if (!continues) words.emplace_back();
    words.back() += is_capital(c) ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return words;
}

bool is_among(std::string_view word, std::string_view list) {
  for (std::size_t at = 0; !word.empty() && (at = list.find(word, at)) != std::string_view::npos; ++at) {
    const std::size_t end = at + word.size();
    if ((at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' ')) return true;
  }
  return false;
}

bool has_any(std::string_view text, std::string_view list) {
  for (std::string_view part; !text.empty() && !(part = take_piece(list, " ")).empty();) {
    if (text.find(part) != std::string_view::npos) return true;
  }
  return false;
}

std::optional<double> parse_number(std::string_view word) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error != std::errc{} || end != word.data() + word.size()) return std::nullopt;
  return value;
}

std::string printable(std::string_view text, std::size_t max_length) {
  std::size_t length = std::min(text.size(), max_length);
  while (length > 0 && length < text.size() && (text[length] & 0xC0) == 0x80) --length;  // Keeps a character whole.
  std::string result(text.substr(0, length));
  std::replace_if(
      result.begin(), result.end(), [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
  return length < text.size() ? result + "..." : result;
}

}  // namespace undistort
