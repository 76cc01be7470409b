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
  // Of two pixels equally near, the first counts.
  const int x = static_cast<int>(std::clamp(std::ceil(p.x - 0.5), 0.0, map_->size.width - 1.0));
  const int y = static_cast<int>(std::clamp(std::ceil(p.y - 0.5), 0.0, map_->size.height - 1.0));
  const Vec2 nearest = stored(x, y);
  if (p == Vec2{1.0 * x, 1.0 * y}) return nearest;

  // Bilinear, but where a neighbour is missing the slope comes from the other side, so that chroma reaches the edge.
  const int dx = p.x < x ? -1 : 1;
  const int dy = p.y < y ? -1 : 1;
  const auto step = [&](int i, int j) {
    if (const Vec2 ahead = stored(x + i, y + j); is_finite(ahead)) return ahead - nearest;
    const Vec2 behind = stored(x - i, y - j);
    return is_finite(behind) ? nearest - behind : Vec2{};
  };
  const Vec2 twist = stored(x + dx, y + dy) - stored(x + dx, y) - stored(x, y + dy) + nearest;
  const double u = std::abs(p.x - x);
  const double v = std::abs(p.y - y);
  return nearest + step(dx, 0) * u + step(0, dy) * v + (is_finite(twist) ? twist * (u * v) : Vec2{});
}

}  // namespace undistort
