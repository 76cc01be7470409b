#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "warp/size.h"

namespace undistort {

// `automatic` is the output that a calibration file defines, if it does, and otherwise `crop`.
enum class Framing : std::uint8_t { automatic, crop, full, same };

enum class Projection : std::uint8_t { pinhole, cylindrical, equirectangular, stereographic, equidistant };
// In that order. Each is also the name of a lens model.
inline constexpr std::array<std::string_view, 5> projection_names{"pinhole", "cylindrical", "equirectangular",
                                                                  "stereographic", "equidistant"};

// Degrees to the right, upwards and clockwise, applied in that order.
struct Direction {
  double yaw = 0;
  double pitch = 0;
  double roll = 0;
  bool operator==(const Direction&) const = default;
};

struct ViewOptions {
  Framing framing = Framing::automatic;
  Projection projection = Projection::pinhole;
  std::optional<double> fov{};  // Degrees between the outer pixel centres of a row. Centres the principal point.
  std::optional<Size> size{};   // 1 to max_frame_side each way.
  Direction direction{};
};

}  // namespace undistort
