#include "warp/map/tile_map.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "warp/map/patch.h"

namespace undistort {
namespace {

// Views touch the source's edge exactly, and a fitted position may fall this far outside it.
constexpr double edge_slack = 0.005;
// Covers float32 evaluation, so that no kernel reads outside a tile's window.
constexpr double window_slack = 0.01;
// Past this many pixels, float32 terms lose too much of the tolerance.
constexpr double longest_reach = 1024;
// Far outside any limits, from any window.
constexpr float no_position = -30000;

int tiles_across(int samples) { return (samples + tile_side - 1) / tile_side; }

void set_window(TileHeader& tile, Vec2 low, Vec2 high, Size source) {
  // Even in a wide margin, a window holds the column that it repeats.
  low.x = std::min(low.x, source.width - 1.0);
  high.x = std::max(high.x, 0.0);
  tile.left = static_cast<std::int16_t>(std::floor(low.x - window_slack));
  tile.top = static_cast<std::int16_t>(std::floor(low.y - window_slack));
  tile.width = static_cast<std::int16_t>(std::floor(high.x + window_slack) - tile.left + 1);
  tile.height = static_cast<std::int16_t>(std::floor(high.y + window_slack) - tile.top + 1);
}

void set_scale(TileHeader& tile, Vec2 scale) {
  if (std::max(scale.x, scale.y) <= antialias_threshold) return;
  tile.scale_x = static_cast<std::uint8_t>(std::clamp(std::ceil(scale.x / scale_unit), 1.0, 255.0));
  tile.scale_y = static_cast<std::uint8_t>(std::clamp(std::ceil(scale.y / scale_unit), 1.0, 255.0));
}

// A tile's exact positions, with one pixel more on each side for differences.
class Apron {
 public:
  static constexpr int side = tile_side + 2;
  std::array<Vec2, std::size_t{side} * side> points;

  Vec2& at(int i, int j) { return points[(j + 1) * side + i + 1]; }

  Vec2 scale_at(int i, int j) {
    Vec2 scale;
    for (double Vec2::*axis : {&Vec2::x, &Vec2::y}) {
      const auto slope = [&](int di, int dj) {
        const double before = std::abs(at(i, j).*axis - at(i - di, j - dj).*axis);
        const double after = std::abs(at(i + di, j + dj).*axis - at(i, j).*axis);
        // A step or a hole on one side must not be taken for shrinking.
        const double least = std::fmin(before, after);
        return before + after <= 3 * least ? (before + after) / 2 : std::isfinite(least) ? least : 0;
      };
      scale.*axis = std::sqrt(slope(1, 0) * slope(1, 0) + slope(0, 1) * slope(0, 1));
    }
    return scale;
  }
};

class MapBuilder {
 public:
  MapBuilder(const Mapping& mapping, const Grid& source, const Grid& output, bool antialias)
      : mapping_(mapping), source_(source), output_(output), antialias_(antialias) {
    const double margin = edge_slack + mapping.source_margin();
    const Size picture = mapping.source_size();
    low_ = source.sample_from_picture({-margin, -margin});
    high_ = source.sample_from_picture({picture.width - 1 + margin, picture.height - 1 + margin});
    map_.size = output.size;
    map_.limits = {static_cast<float>(low_.x), static_cast<float>(low_.y), static_cast<float>(high_.x),
                   static_cast<float>(high_.y)};
    map_.tiles.resize(static_cast<std::size_t>(columns_) * rows_);
    findings_.resize(map_.tiles.size());
  }

  TileMap build(ThreadPool& pool) && {
    pool.for_each(rows_, [&](int row) { fit_row(row); });
    std::vector<std::vector<float>> dense_rows(rows_);
    pool.for_each(rows_, [&](int row) {
      for (int column = 0; column < columns_; ++column) {
        if (needs_every_pixel(column, row)) make_dense(column, row, dense_rows[row]);
      }
    });
    join(dense_rows);
    return std::move(map_);
  }

 private:
  enum class Finding : std::uint8_t { settled, unfit, no_answer };

  static Vec2 in_tile(int column, int row, Vec2 pixel) {
    return {column * tile_side + pixel.x, row * tile_side + pixel.y};
  }
  Tile& tile_at(int column, int row) { return map_.tiles[row * columns_ + column]; }
  bool is_inside(Vec2 p) const { return p.x >= low_.x && p.x <= high_.x && p.y >= low_.y && p.y <= high_.y; }

  void look_up(std::span<const Vec2> picture_points, std::span<Vec2> source_samples) const {
    mapping_.source_from_output(picture_points, source_samples);
    for (Vec2& p : source_samples) p = source_.sample_from_picture(p);
  }

  // The last chroma sample of an odd-sized frame can lie past the picture's edge, where a cropped view has no source.
  // It then takes the edge's position.
  Vec2 pulled_into_picture(Vec2 sample) const {
    Vec2 p = output_.picture_from_sample(sample);
    const Size picture = mapping_.output_size();
    if (sample.x < output_.size.width) p.x = std::min(p.x, picture.width - 1.0);
    if (sample.y < output_.size.height) p.y = std::min(p.y, picture.height - 1.0);
    return p;
  }

  bool overhangs_picture(int column, int row) const {
    const Vec2 corner = in_tile(column, row, {tile_side - 1, tile_side - 1});
    const Vec2 last{std::min(corner.x, output_.size.width - 1.0), std::min(corner.y, output_.size.height - 1.0)};
    const Vec2 true_place = output_.picture_from_sample(last);
    const Vec2 pulled = pulled_into_picture(last);
    return true_place.x != pulled.x || true_place.y != pulled.y;
  }

  void fit_row(int row) {
    const auto probes = patch_probes();
    std::vector<Vec2> points;
    points.reserve(probes.size() * columns_);
    for (int column = 0; column < columns_; ++column) {
      for (const Vec2 probe : probes) points.push_back(output_.picture_from_sample(in_tile(column, row, probe)));
    }
    std::vector<Vec2> values(points.size());
    look_up(points, values);
    for (int column = 0; column < columns_; ++column) {
      findings_[row * columns_ + column] =
          fit_tile(column, row, std::span(values).subspan(column * probes.size(), probes.size()));
    }
  }

  Finding fit_tile(int column, int row, std::span<const Vec2> values) {
    const bool smooth =
        mapping_.is_smooth_within(output_.picture_from_sample(in_tile(column, row, {0, 0})),
                                  output_.picture_from_sample(in_tile(column, row, {tile_side - 1, tile_side - 1})));
    if (std::ranges::none_of(values, [](Vec2 p) { return is_finite(p); }))
      return smooth ? Finding::no_answer : Finding::unfit;
    const std::optional<Patch> patch = fit_patch(values);
    if (!patch || (!smooth && !fits_every_pixel(*patch, column, row))) return Finding::unfit;

    const Vec2 centre = patch->terms[0];
    const Vec2 reach = patch->reach();
    const Vec2 low{centre.x - reach.x, centre.y - reach.y};
    const Vec2 high{centre.x + reach.x, centre.y + reach.y};
    const bool whole = is_inside(low) && is_inside(high);
    if (!whole && overhangs_picture(column, row)) return Finding::unfit;
    if (low.x > high_.x || low.y > high_.y || high.x < low_.x || high.y < low_.y) return Finding::settled;
    if (std::max(reach.x, reach.y) > longest_reach) return Finding::unfit;

    Tile& tile = tile_at(column, row);
    tile.header.kind = whole ? TileKind::whole : TileKind::clipped;
    set_window(tile.header, {std::max(low.x, low_.x), std::max(low.y, low_.y)},
               {std::min(high.x, high_.x), std::min(high.y, high_.y)}, source_.size);
    if (antialias_) set_scale(tile.header, patch->steepness());
    for (int k = 0; k < 16; ++k) {
      tile.x[k] = static_cast<float>(patch->terms[k].x - (k == 0 ? tile.header.left : 0));
      tile.y[k] = static_cast<float>(patch->terms[k].y - (k == 0 ? tile.header.top : 0));
    }
    return Finding::settled;
  }

  Apron exact_positions(int column, int row) const {
    Apron points;
    for (int j = -1; j <= tile_side; ++j) {
      for (int i = -1; i <= tile_side; ++i) {
        points.at(i, j) = pulled_into_picture(in_tile(column, row, {static_cast<double>(i), static_cast<double>(j)}));
      }
    }
    Apron positions;
    look_up(points.points, positions.points);
    return positions;
  }

  bool fits_every_pixel(const Patch& patch, int column, int row) const {
    Apron exact = exact_positions(column, row);
    for (int j = 0; j < tile_side; ++j) {
      for (int i = 0; i < tile_side; ++i) {
        const Vec2 fitted = patch.at({static_cast<double>(i), static_cast<double>(j)});
        const double dx = fitted.x - exact.at(i, j).x;
        const double dy = fitted.y - exact.at(i, j).y;
        if (!(dx * dx + dy * dy <= patch_tolerance * patch_tolerance)) return false;
      }
    }
    return true;
  }

  // The edge of the lens's domain can dip into a tile between its probes, but only next to a tile that it crosses.
  bool needs_every_pixel(int column, int row) const {
    const Finding finding = findings_[row * columns_ + column];
    if (finding != Finding::no_answer) return finding == Finding::unfit;
    for (int y = std::max(row - 1, 0); y <= std::min(row + 1, rows_ - 1); ++y) {
      for (int x = std::max(column - 1, 0); x <= std::min(column + 1, columns_ - 1); ++x) {
        if (findings_[y * columns_ + x] != Finding::no_answer) return true;
      }
    }
    return columns_ <= 2 && rows_ <= 2;
  }

  void make_dense(int column, int row, std::vector<float>& store) {
    Apron exact = exact_positions(column, row);
    const int width = std::min(tile_side, output_.size.width - column * tile_side);
    const int height = std::min(tile_side, output_.size.height - row * tile_side);
    const auto for_each_valid = [&](auto visit) {
      for (int j = 0; j < height; ++j) {
        for (int i = 0; i < width; ++i) {
          if (is_inside(exact.at(i, j))) visit(i, j, exact.at(i, j));
        }
      }
    };

    Vec2 low = high_;
    Vec2 high = low_;
    bool any = false;
    for_each_valid([&](int, int, Vec2 p) {
      low = {std::min(low.x, p.x), std::min(low.y, p.y)};
      high = {std::max(high.x, p.x), std::max(high.y, p.y)};
      any = true;
    });
    if (!any) return;

    TileHeader& tile = tile_at(column, row).header;
    tile.kind = TileKind::dense;
    set_window(tile, low, high, source_.size);
    const std::size_t start = store.size();
    tile.dense_start = start / tile_area;
    store.resize(start + 2 * tile_area, no_position);
    store.resize(start + 4 * tile_area, 0);
    Vec2 largest_scale;
    for_each_valid([&](int i, int j, Vec2 p) {
      const Vec2 scale = antialias_ ? exact.scale_at(i, j) : Vec2{};
      largest_scale = {std::max(largest_scale.x, scale.x), std::max(largest_scale.y, scale.y)};
      float* pixel = &store[start + j * tile_side + i];
      pixel[0] = static_cast<float>(p.x - tile.left);
      pixel[tile_area] = static_cast<float>(p.y - tile.top);
      pixel[2 * tile_area] = static_cast<float>(std::min<double>(scale.x, max_frame_side));
      pixel[3 * tile_area] = static_cast<float>(std::min<double>(scale.y, max_frame_side));
    });
    set_scale(tile, largest_scale);
    if (!tile.shrinks()) store.resize(start + 2 * tile_area);
  }

  void join(std::vector<std::vector<float>>& dense_rows) {
    std::size_t total = 0;
    for (const auto& values : dense_rows) total += values.size();
    map_.dense.reserve(total);
    for (int row = 0; row < rows_; ++row) {
      for (int column = 0; column < columns_; ++column) {
        tile_at(column, row).header.dense_start += map_.dense.size() / tile_area;
      }
      map_.dense.insert(map_.dense.end(), dense_rows[row].begin(), dense_rows[row].end());
      dense_rows[row] = std::vector<float>();
    }
  }

  const Mapping& mapping_;
  Grid source_;
  Grid output_;
  bool antialias_;
  int columns_ = tiles_across(output_.size.width);
  int rows_ = tiles_across(output_.size.height);
  Vec2 low_;  // The limits, in float64.
  Vec2 high_;
  TileMap map_;
  std::vector<Finding> findings_;
};

}  // namespace

TileMapView TileMap::view() const {
  return {tiles.data(), dense.data(), size, tiles_across(size.width), tiles_across(size.height), limits};
}

TileMap build_tile_map(const Mapping& mapping, const Grid& source, const Grid& output, bool antialias,
                       ThreadPool& pool) {
  return MapBuilder(mapping, source, output, antialias).build(pool);
}

TileMap build_tile_map(const Mapping& mapping, bool antialias, ThreadPool& pool) {
  return build_tile_map(mapping, {mapping.source_size()}, {mapping.output_size()}, antialias, pool);
}

}  // namespace undistort
