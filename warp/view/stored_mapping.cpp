#include "warp/view/stored_mapping.h"

#include <algorithm>
#include <utility>

namespace undistort {

StoredMapping::StoredMapping(std::shared_ptr<const StoredMap> map, Size source)
    : map_(std::move(map)), source_(source), pixel_from_value_(map_->is_st ? pixel_from_st(source) : Affine2{}) {}

void StoredMapping::source_from_output(std::span<const Vec2> output, std::span<Vec2> source) const {
  std::transform(output.begin(), output.end(), source.begin(), [this](Vec2 p) { return interpolated(p); });
}

Vec2 StoredMapping::stored(int x, int y) const {
  if (x < 0 || y < 0 || x >= map_->size.width || y >= map_->size.height) return no_point;
  const float* pair = &map_->values[2 * (static_cast<std::size_t>(y) * map_->size.width + x)];
  const Vec2 value{pair[0], pair[1]};
  return is_finite(value) && value != Vec2{-1, -1} ? pixel_from_value_ * value : no_point;
}

Vec2 StoredMapping::interpolated(Vec2 p) const {
  if (!is_finite(p)) return no_point;
  const Vec2 within{std::clamp(p.x, 0.0, map_->size.width - 1.0), std::clamp(p.y, 0.0, map_->size.height - 1.0)};
  const int left = static_cast<int>(within.x);
  const int top = static_cast<int>(within.y);
  if (p == Vec2{1.0 * left, 1.0 * top}) return stored(left, top);

  // Chroma lies between pixels, and must reach the picture's edge: any one neighbour with a position will do.
  for (int y = top; y <= std::ceil(within.y); ++y) {
    for (int x = left; x <= std::ceil(within.x); ++x) {
      if (is_finite(stored(x, y))) return extended_from(x, y, p);
    }
  }
  return no_point;
}

// Bilinear, but where a neighbour is missing the slope comes from the other side.
Vec2 StoredMapping::extended_from(int x, int y, Vec2 p) const {
  const Vec2 base = stored(x, y);
  const int dx = p.x < x ? -1 : 1;
  const int dy = p.y < y ? -1 : 1;
  const auto step = [&](int i, int j) {
    if (const Vec2 ahead = stored(x + i, y + j); is_finite(ahead)) return ahead - base;
    const Vec2 behind = stored(x - i, y - j);
    return is_finite(behind) ? base - behind : Vec2{};
  };
  const Vec2 twist = stored(x + dx, y + dy) - stored(x + dx, y) - stored(x, y + dy) + base;
  const double u = std::abs(p.x - x);
  const double v = std::abs(p.y - y);
  return base + step(dx, 0) * u + step(0, dy) * v + (is_finite(twist) ? twist * (u * v) : Vec2{});
}

}  // namespace undistort
