#include "pipeline/stills/tiff_directory.h"

#include <tiffio.h>

#include <algorithm>
#include <array>

namespace undistort {
namespace {

constexpr std::array<int, 3> tag_directories = {TIFFTAG_EXIFIFD, TIFFTAG_GPSIFD, TIFFTAG_INTEROPERABILITYIFD};
// Beyond any still, and low enough that sums of offsets and lengths cannot overflow.
constexpr std::uint64_t farthest_offset = std::uint64_t{1} << 56;

std::string little_endian(std::uint64_t value, int bytes = 8) {
  std::string text;
  for (; bytes > 0; --bytes, value >>= 8) text += static_cast<char>(value);
  return text;
}

// Returns the place, which TIFF wants even.
std::uint64_t append_aligned(std::string& file, std::string_view bytes) {
  file.append(file.size() % 2, '\0').append(bytes);
  return file.size() - bytes.size();
}

std::uint64_t append_big_directory(std::string& file, const TiffDirectory& directory) {
  std::string table = little_endian(directory.entries().size());
  for (TiffDirectory::Entry entry : directory.entries()) {
    std::string places;
    if (entry.tag == TIFFTAG_STRIPOFFSETS) {
      for (const std::string_view strip : directory.blocks()) places += little_endian(append_aligned(file, strip));
      entry = {entry.tag, TIFF_LONG8, places.size() / 8, places};
    } else if (std::ranges::count(tag_directories, entry.tag) > 0) {
      for (const TiffDirectory& child : directory.children(entry.tag))
        places += little_endian(append_big_directory(file, child));
      entry = {entry.tag, TIFF_IFD8, places.size() / 8, places};
    }
    table += little_endian(entry.tag, 2) + little_endian(entry.type, 2) + little_endian(entry.count);
    table += entry.value.size() > 8 ? little_endian(append_aligned(file, entry.value))
                                    : std::string(entry.value).append(8 - entry.value.size(), '\0');
  }
  return append_aligned(file, table + little_endian(0));
}

}  // namespace

TiffDirectory::TiffDirectory(std::string_view file) : file_(file) {
  if (is_tiff(file)) *this = TiffDirectory(file, read(is_big_tiff(file) ? take(8, 8) : take(4, 4)));
}

TiffDirectory::TiffDirectory(std::string_view file, std::uint64_t offset) : file_(file) {
  const bool is_big = is_big_tiff(file);
  const std::size_t word = is_big ? 8 : 4;
  const std::size_t entry_bytes = 4 + 2 * word;
  const std::size_t count_bytes = is_big ? 8 : 2;
  constexpr std::uint64_t most_entries = 4096;  // As in libtiff.
  const std::uint64_t count = std::min(read(take(offset, count_bytes)), most_entries);
  std::string_view table = take(offset + count_bytes, count * entry_bytes);
  next_ = read(take(offset + count_bytes + count * entry_bytes, word));
  for (; !table.empty(); table.remove_prefix(entry_bytes)) {
    Entry entry{static_cast<int>(read(table.substr(0, 2))), static_cast<int>(read(table.substr(2, 2))),
                std::min(read(table.substr(4, word)), farthest_offset)};
    const std::uint64_t length = entry.count * (entry.type <= TIFF_IFD8 ? TIFFDataWidth(TIFFDataType(entry.type)) : 0);
    entry.value = length <= word ? table.substr(4 + word, length) : take(read(table.substr(4 + word, word)), length);
    is_blank_ = entry.tag == 0 && entry.type == 0;
    if (!entry.value.empty()) entries_.push_back(entry);
  }
}

std::string_view TiffDirectory::take(std::uint64_t offset, std::uint64_t length) {
  const std::uint64_t end = std::min(offset, farthest_offset) + length;
  end_ = std::max(end_, end);
  return end <= file_.size() ? file_.substr(offset, length) : "";
}

std::uint64_t TiffDirectory::read(std::string_view bytes) const {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    value = value << 8 | static_cast<std::uint8_t>(bytes[is_big_endian() ? i : bytes.size() - 1 - i]);
  }
  return value;
}

std::string_view TiffDirectory::bytes(int tag) const {
  const auto entry = std::ranges::find(entries_, tag, &Entry::tag);
  return entry != entries_.end() ? entry->value : "";
}

std::vector<std::uint64_t> TiffDirectory::numbers(int tag) const {
  const auto entry = std::ranges::find(entries_, tag, &Entry::tag);
  if (entry == entries_.end()) return {};
  const std::size_t width = entry->value.size() / entry->count;
  std::vector<std::uint64_t> values;
  for (std::size_t at = 0; at < entry->value.size(); at += width) {
    values.push_back(std::min(read(entry->value.substr(at, width)), farthest_offset));
  }
  return values;
}

std::uint64_t TiffDirectory::number(int tag) const {
  const std::vector<std::uint64_t> values = numbers(tag);
  return values.empty() ? 0 : values.front();
}

std::vector<std::pair<std::uint64_t, std::uint64_t>> TiffDirectory::block_extents() const {
  const bool is_tiled = !bytes(TIFFTAG_TILEOFFSETS).empty();
  const std::vector<std::uint64_t> offsets = numbers(is_tiled ? TIFFTAG_TILEOFFSETS : TIFFTAG_STRIPOFFSETS);
  const std::vector<std::uint64_t> lengths = numbers(is_tiled ? TIFFTAG_TILEBYTECOUNTS : TIFFTAG_STRIPBYTECOUNTS);
  std::vector<std::pair<std::uint64_t, std::uint64_t>> extents(std::min(offsets.size(), lengths.size()));
  for (std::size_t i = 0; i < extents.size(); ++i) extents[i] = {offsets[i], lengths[i]};
  return extents;
}

std::vector<std::string_view> TiffDirectory::blocks() const {
  std::vector<std::string_view> found;
  for (const auto& [offset, length] : block_extents()) {
    found.push_back(file_.substr(std::min<std::uint64_t>(offset, file_.size()), length));
  }
  return found;
}

std::vector<TiffDirectory> TiffDirectory::children(int tag) const {
  constexpr std::size_t most = 16;
  std::vector<TiffDirectory> found;
  for (const std::uint64_t offset : numbers(tag)) {
    if (offset != 0 && found.size() < most) found.push_back({file_, offset});
  }
  return found;
}

std::optional<TiffDirectory> TiffDirectory::next() const {
  return next_ != 0 ? std::optional(TiffDirectory(file_, next_)) : std::nullopt;
}

std::uint64_t TiffDirectory::end() const {
  std::uint64_t last = end_;
  for (const auto& [offset, length] : block_extents()) last = std::max(last, offset + length);
  for (const int tag : {TIFFTAG_EXIFIFD, TIFFTAG_GPSIFD}) {
    for (const TiffDirectory& child : children(tag)) {
      last = std::max(last, child.end_);
      for (const TiffDirectory& inner : child.children(TIFFTAG_INTEROPERABILITYIFD)) last = std::max(last, inner.end_);
    }
  }
  return last;
}

bool is_big_tiff(std::string_view file) {
  using namespace std::string_view_literals;
  return file.starts_with("II+\0"sv) || file.starts_with("MM\0+"sv);
}

bool is_tiff(std::string_view file) {
  using namespace std::string_view_literals;
  return file.starts_with("II*\0"sv) || file.starts_with("MM\0*"sv) || is_big_tiff(file);
}

std::string as_big_tiff(std::string_view file) {
  std::string big = "II" + little_endian(TIFF_VERSION_BIG, 2) + little_endian(8, 4) + little_endian(0);
  big.reserve(file.size() + file.size() / 8);
  const std::uint64_t first = append_big_directory(big, TiffDirectory(file));
  big.replace(8, 8, little_endian(first));
  return big;
}

}  // namespace undistort
