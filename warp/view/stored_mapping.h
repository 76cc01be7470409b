#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "warp/mapping.h"

namespace undistort {

// A source position for each output pixel, row by row as x, y.
struct StoredMap {
  Size size;
  std::vector<float> values;
  // An ST map holds shares of the source's sides instead, from its bottom left corner, and so fits any size.
  bool is_st = false;
  std::optional<Size> source;  // The frames that it was made for, if it says.
};

constexpr Affine2 pixel_from_st(Size source) {
  return {{{1.0 * source.width, 0}, {0, -1.0 * source.height}}, {-0.5, source.height - 0.5}};
}

// Interpolates a stored map. A value that is not finite, or the pair -1, -1, marks a pixel with no position.
class StoredMapping final : public Mapping {
 public:
  StoredMapping(std::shared_ptr<const StoredMap> map, Size source);

  Size source_size() const override { return source_; }
  Size output_size() const override { return map_->size; }
  void source_from_output(std::span<const Vec2> output, std::span<Vec2> source) const override;
  bool is_smooth_within(Vec2 /*low*/, Vec2 /*high*/) const override { return false; }

 private:
  Vec2 stored(int x, int y) const;
  Vec2 interpolated(Vec2 p) const;
  Vec2 extended_from(int x, int y, Vec2 p) const;

  std::shared_ptr<const StoredMap> map_;
  Size source_;
  Affine2 pixel_from_value_;
};

}  // namespace undistort
