#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace undistort {

// A whole file, or pipe. Throws UsageError, without the file's name, if it cannot be read or is larger than the limit.
std::string read_bytes(const std::filesystem::path& path, std::uintmax_t max_megabytes);

// The same bytes without a byte-order mark, and as UTF-8 if the mark was that of UTF-16.
std::string without_byte_order_mark(std::string bytes);
// UTF-8 with LF line ends and no byte-order mark.
std::string decode_text(std::string bytes);

// Without the spaces, tabs and carriage returns at its ends.
std::string_view without_blanks(std::string_view line);
// The pieces between separators, without empty ones.
std::vector<std::string_view> split(std::string_view text, std::string_view separators = " \t\r\n");
// Removes the next such piece from the text and returns it; empty at the end.
std::string_view take_piece(std::string_view& text, std::string_view separators = " \t\r\n");
// The lines that hold anything, without what follows a comment mark. Throws UsageError past a million lines.
std::vector<std::string_view> content_lines(std::string_view text, std::string_view comment_marks);
std::string_view first_content_line(std::string_view text, std::string_view comment_marks);

// The parsers hold far more in memory than a value takes in the file, so values are first counted by their marks.
// Throws UsageError if there are more than `most`.
void limit_marks(std::string_view text, std::string_view marks, std::ptrdiff_t most);

// Lower-case letters and digits only, so that `Camera_Matrix` and `cameraMatrix` are one key.
std::string simplified(std::string_view name);
// The words of a name, in lower case: `cam0_distCoeffs` has cam, 0, dist and coeffs.
std::vector<std::string> name_words(std::string_view name);
// Whether the word is one of a list that spaces separate.
bool is_among(std::string_view word, std::string_view list);
// Whether one of such a list occurs anywhere in the text.
bool has_any(std::string_view text, std::string_view list);
// The whole word as a number, which may be infinite or NaN.
std::optional<double> parse_number(std::string_view word);
// A file's text, made safe for a one-line message: short, and without control characters.
std::string printable(std::string_view text, std::size_t max_length = 60);

}  // namespace undistort
