#include "warp/map/patch.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "warp/map/tile.h"

namespace undistort {
namespace {

constexpr double half_tile = tile_centre;

// The cubic through values at -1, -1/2, 1/2 and 1 of half a tile. These Chebyshev-Lobatto nodes keep the error low,
// and include the tile's edges, so that neighbours agree.
std::array<double, 4> cubic_through(double a, double b, double c, double d) {
  const double even_outer = (d + a) / 2;
  const double even_inner = (c + b) / 2;
  const double slope_outer = (d - a) / 2;
  const double slope_inner = c - b;
  const double square = (even_outer - even_inner) * (4.0 / 3);
  const double cube = (slope_outer - slope_inner) * (4.0 / 3);
  return {even_outer - square, (slope_outer - cube) * (1 / half_tile), square * (1 / (half_tile * half_tile)),
          cube * (1 / (half_tile * half_tile * half_tile))};
}

// Replaces four values, `stride` apart, by their cubic's terms.
void fit_line(Vec2* values, int stride) {
  for (double Vec2::*axis : {&Vec2::x, &Vec2::y}) {
    const auto terms =
        cubic_through(values[0].*axis, values[stride].*axis, values[2 * stride].*axis, values[3 * stride].*axis);
    for (int k = 0; k < 4; ++k) values[k * stride].*axis = terms[k];
  }
}

// The sum of |term| * across[m] * down[n].
Vec2 weighted_size(const Patch& patch, const std::array<double, 4>& across, const std::array<double, 4>& down) {
  Vec2 sum;
  for (int k = 0; k < 16; ++k) {
    sum.x += std::abs(patch.terms[k].x) * across[k % 4] * down[k / 4];
    sum.y += std::abs(patch.terms[k].y) * across[k % 4] * down[k / 4];
  }
  return sum;
}

constexpr std::array<double, 4> largest_powers{1, half_tile, half_tile* half_tile, half_tile* half_tile* half_tile};
constexpr std::array<double, 4> largest_slopes{0, 1, 2 * half_tile, 3 * half_tile* half_tile};

std::vector<Vec2> list_probes() {
  std::vector<Vec2> probes;
  const auto add = [&](double u, double v) { probes.push_back({(1 + u) * half_tile, (1 + v) * half_tile}); };
  for (const double v : {-1.0, -0.5, 0.5, 1.0}) {
    for (const double u : {-1.0, -0.5, 0.5, 1.0}) add(u, v);
  }
  // The error of a smooth function peaks between the nodes, at 0 and +-0.79.
  for (const double v : {-0.79, 0.0, 0.79}) {
    for (const double u : {-0.79, 0.0, 0.79}) add(u, v);
  }
  for (const double edge : {-1.0, 1.0}) {
    add(edge, 0);
    add(0, edge);
  }
  return probes;
}

}  // namespace

Vec2 Patch::at(Vec2 pixel) const {
  const double u = pixel.x - half_tile;
  const double v = pixel.y - half_tile;
  Vec2 sum;
  for (int n = 3; n >= 0; --n) {
    const Vec2* t = &terms[4 * n];
    sum.x = sum.x * v + (t[0].x + u * (t[1].x + u * (t[2].x + u * t[3].x)));
    sum.y = sum.y * v + (t[0].y + u * (t[1].y + u * (t[2].y + u * t[3].y)));
  }
  return sum;
}

Vec2 Patch::reach() const {
  const Vec2 all = weighted_size(*this, largest_powers, largest_powers);
  return {all.x - std::abs(terms[0].x), all.y - std::abs(terms[0].y)};
}

Vec2 Patch::steepness() const {
  const Vec2 across = weighted_size(*this, largest_slopes, largest_powers);
  const Vec2 down = weighted_size(*this, largest_powers, largest_slopes);
  return {std::sqrt(across.x * across.x + down.x * down.x), std::sqrt(across.y * across.y + down.y * down.y)};
}

std::span<const Vec2> patch_probes() {
  static const std::vector<Vec2> probes = list_probes();
  return probes;
}

std::optional<Patch> fit_patch(std::span<const Vec2> values) {
  Patch patch;
  std::copy_n(values.begin(), patch.terms.size(), patch.terms.begin());
  for (int row = 0; row < 4; ++row) fit_line(&patch.terms[4 * row], 1);
  for (int column = 0; column < 4; ++column) fit_line(&patch.terms[column], 4);

  const auto probes = patch_probes();
  for (std::size_t k = patch.terms.size(); k < probes.size(); ++k) {
    const Vec2 fitted = patch.at(probes[k]);
    const double dx = fitted.x - values[k].x;
    const double dy = fitted.y - values[k].y;
    if (!(dx * dx + dy * dy <= patch_tolerance * patch_tolerance)) return std::nullopt;
  }
  return patch;
}

}  // namespace undistort
