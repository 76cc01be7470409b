#pragma once

#include <array>
#include <optional>
#include <span>

#include "warp/vector.h"

namespace undistort {

// A bicubic polynomial in float64 over one tile, with the terms of Tile::x and Tile::y.
struct Patch {
  std::array<Vec2, 16> terms;

  Vec2 at(Vec2 pixel) const;
  // Bounds over the tile, never too small: how far values stray from terms[0], and the length of their gradients.
  Vec2 reach() const;
  Vec2 steepness() const;
};

// Maps hold positions to 0.004 px. Checks at a few points need a little room below that.
inline constexpr double patch_tolerance = 0.003;

// The pixels of a tile at which fit_patch wants a mapping's values: 16 to fit, and the rest to check.
std::span<const Vec2> patch_probes();
// None if a value is NaN or a check fails.
std::optional<Patch> fit_patch(std::span<const Vec2> values);

}  // namespace undistort
