#pragma once

// The tags of a TIFF structure as they are stored. Exiv2 knows no BigTIFF, and libtiff hides tags that it cannot read.

#include <tiff.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace undistort {

// One directory (IFD). It views the file, which may be cut anywhere or be no TIFF at all.
class TiffDirectory {
 public:
  struct Entry {
    int tag;
    int type;
    std::uint64_t count;
    std::string_view value;  // In the file's byte order.
  };

  // The file's first.
  explicit TiffDirectory(std::string_view file);

  bool is_big_endian() const { return file_.starts_with('M'); }
  // Whether it is missing, or ends in zeros in place of tags.
  bool is_blank() const { return is_blank_; }
  // Those whose values lie within the file.
  const std::vector<Entry>& entries() const { return entries_; }
  // Empty, or 0, without the tag.
  std::string_view bytes(int tag) const;
  std::vector<std::uint64_t> numbers(int tag) const;
  std::uint64_t number(int tag) const;
  // Up to 8 bytes as a number in the file's byte order.
  std::uint64_t read(std::string_view bytes) const;

  // The strips or tiles, as far as the file has them.
  std::vector<std::string_view> blocks() const;
  // The directories that a tag points to.
  std::vector<TiffDirectory> children(int tag) const;
  std::optional<TiffDirectory> next() const;
  // The length that the file needs for this directory, its values, its EXIF and GPS directories and its pixels.
  std::uint64_t end() const;

 private:
  TiffDirectory(std::string_view file, std::uint64_t offset);
  std::string_view take(std::uint64_t offset, std::uint64_t length);
  std::vector<std::pair<std::uint64_t, std::uint64_t>> block_extents() const;

  std::string_view file_;
  std::vector<Entry> entries_;
  std::uint64_t next_ = 0;
  std::uint64_t end_ = 0;
  bool is_blank_ = true;
};

bool is_tiff(std::string_view file);
bool is_big_tiff(std::string_view file);

// The picture and tags of a little-endian TIFF file with strips, as a BigTIFF file.
std::string as_big_tiff(std::string_view file);

}  // namespace undistort
