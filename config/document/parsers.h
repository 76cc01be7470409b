#pragma once

#include <string>
#include <string_view>

#include "config/document/field.h"

// Each fills an empty root from one syntax, and throws UsageError if the input is damaged.

namespace undistort {

// Also OpenCV's dialect, and Python literals.
void parse_yaml(std::string_view text, Field& root);
// Returns the parser's complaint instead of throwing it; empty on success.
std::string parse_json(std::string_view text, Field& root);
std::string parse_toml(std::string_view text, Field& root);
// Lines of `key = value` under [sections], with the looser values that TOML forbids. False if the text is not that.
bool parse_ini(std::string_view text, Field& root);
// Attributes become children, and so does the root element's name, under this key.
inline constexpr std::string_view xml_root_key = "xmlrootname";
void parse_xml(std::string_view text, Field& root);
// Returns whether it left out pickled objects.
bool parse_npz(std::string_view bytes, Field& root);

// Turns the matrices that OpenCV wrote with FileStorage::BASE64 into numbers, throughout a parsed tree.
void unpack_opencv_base64(Field& field);

// Bytes. Larger arrays are maps and corner lists, which are left packed.
inline constexpr std::size_t largest_wanted_array = 4096;

}  // namespace undistort
