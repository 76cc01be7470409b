#include "pipeline/capture/ogg_ending.h"

#include <algorithm>
#include <numeric>
#include <vector>

namespace undistort {

bool lacks_ogg_ending(AVIOContext& file) {
  constexpr std::size_t header_bytes = 27;  // The last counts the segments, whose lengths follow.
  constexpr std::size_t flags_at = 5;
  constexpr int end_of_stream = 4;
  constexpr std::int64_t longest_page = header_bytes + 255 + 255 * 255;

  const std::int64_t size = avio_size(&file);
  std::vector<std::uint8_t> tail(std::clamp<std::int64_t>(size, 0, longest_page));
  if (size <= 0 || avio_seek(&file, size - std::ssize(tail), SEEK_SET) < 0 ||
      avio_read(&file, tail.data(), std::ssize(tail)) != std::ssize(tail)) {
    return false;
  }
  const std::size_t at = bytes_of(tail.data(), tail.size()).rfind(std::string_view("OggS\0", 5));
  if (at == std::string_view::npos || tail.size() - at < header_bytes) return true;
  const std::uint8_t* lengths = tail.data() + at + header_bytes;
  const std::size_t segments = lengths[-1];
  const std::size_t present = tail.size() - at - header_bytes;
  return (tail[at + flags_at] & end_of_stream) == 0 || present < segments ||
         present < std::accumulate(lengths, lengths + segments, segments);
}

}  // namespace undistort
