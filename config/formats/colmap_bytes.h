#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "config/calibration.h"
#include "warp/error.h"

// The pieces of COLMAP's binary files. Each `take` removes its piece from the front, or throws UsageError.

namespace undistort {

inline std::string_view take_colmap_items(std::string_view& bytes, std::uint64_t count, std::size_t item_size = 1) {
  if (count > bytes.size() / item_size) throw UsageError("the COLMAP file is cut short");
  const std::string_view items = bytes.substr(0, count * item_size);
  bytes.remove_prefix(items.size());
  return items;
}

template <class Number>
Number take_colmap_number(std::string_view& bytes) {
  Number value{};
  std::memcpy(&value, take_colmap_items(bytes, sizeof value).data(), sizeof value);
  return value;
}

template <class... Numbers>
void append_colmap_numbers(std::string& bytes, Numbers... values) {
  (bytes.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
}

CameraRecord take_colmap_camera(std::string_view& bytes);

}  // namespace undistort
