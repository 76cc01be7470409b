#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace undistort {

inline constexpr std::string_view png_signature = "\x89PNG\r\n\x1a\n";

// Whole chunks, as far as the file is sound; none if it is no PNG.
std::vector<std::string_view> png_chunks(std::string_view file);
std::string_view png_chunk_type(std::string_view chunk);
std::string_view png_chunk_body(std::string_view chunk);
void append_png_chunk(std::string& file, std::string_view type, std::string_view body);

// If both files are PNG, gives `encoded` the source's text, colour and density chunks in place of its own.
std::string carry_png_chunks(std::string_view source, std::string encoded);
bool is_carried_png_chunk(std::string_view type);
// Names what those chunks of a PNG source said, if an output of another type or pixel format cannot.
std::set<std::string> lost_png_chunks(std::string_view source, std::string_view output);

bool is_png(std::string_view file);

// Adds an eXIf chunk to a PNG file. Exiv2 0.27 would hide the tags in a text chunk that few programs read.
void add_png_exif(std::string& file, std::string_view exif);
// The TIFF structure in a PNG file's eXIf chunk, which Exiv2 0.27 does not read, or "".
std::string_view png_exif(std::string_view file);

}  // namespace undistort
