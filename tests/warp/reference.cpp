#include "tests/warp/reference.h"

#include <algorithm>

#include "tests/support/frames.h"
#include "tests/support/mappings.h"

namespace undistort::test {
namespace {

constexpr double position_tolerance = 0.01;

double sinc(double x) { return x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x); }

double kernel_at(Interpolation filter, double x) {
  x = std::abs(x);
  if (filter == Interpolation::nearest) return x < 0.5 ? 1 : 0;
  if (filter == Interpolation::linear) return std::max(1 - x, 0.0);
  if (filter == Interpolation::lanczos) return x < 3 ? sinc(x) * sinc(x / 3) : 0;
  if (x < 1) return 1.5 * x * x * x - 2.5 * x * x + 1;
  return x < 2 ? -0.5 * x * x * x + 2.5 * x * x - 4 * x + 2 : 0;
}

// A component's samples in one field, or in the frame if it is progressive.
struct Lattice {
  Lattice(const FrameFormat& format, int component, int field)
      : fields(format.interlaced ? 2 : 1), origin(place_of(format, component, 0, field)) {
    const Vec2 next = place_of(format, component, 1, field + fields);
    spacing = {next.x - origin.x, next.y - origin.y};
  }
  Vec2 index_of(Vec2 p) const { return {(p.x - origin.x) / spacing.x, (p.y - origin.y) / spacing.y}; }

  int fields;
  Vec2 origin;
  Vec2 spacing;
};

// (index, weight) along one axis.
std::vector<std::pair<int, double>> taps_at(double position, double scale, const Sampling& sampling) {
  const bool widens = sampling.antialias && sampling.filter() != Interpolation::nearest && scale > 1.25;
  const double width = widens ? std::min({scale, 1 + 2 * (scale - 1.25), 16.0}) : 1;
  std::vector<std::pair<int, double>> taps;
  double total = 0;
  for (int k = static_cast<int>(std::ceil(position - 3 * width)); k <= position + 3 * width; ++k) {
    const double weight = kernel_at(sampling.filter(), (k - position) / width);
    if (weight != 0) taps.emplace_back(k, weight);
    total += weight;
  }
  for (auto& tap : taps) tap.second /= total;
  return taps;
}

double black_of(const FrameFormat& format, int component) {
  const PixelLayout& layout = *format.layout;
  if (layout.is_chroma(component)) return 128 << (layout.depth - 8);
  const bool is_luma = component == 0 && layout.model != ColorModel::rgb && layout.type != SampleType::f32;
  return is_luma && format.range == ColorRange::limited ? 16 << (layout.depth - 8) : 0;
}

bool is_near_a_tie(double position) { return std::abs(position - std::floor(position) - 0.5) < position_tolerance; }

}  // namespace

Vec2 place_of(const FrameFormat& format, int component, int x, int y) {
  Vec2 place{static_cast<double>(x), static_cast<double>(y)};
  if (!format.layout->is_chroma(component)) return place;
  // In the order of ChromaSiting.
  constexpr Vec2 offsets[] = {{0, 0.5}, {0.5, 0.5}, {0, 0}, {0.5, 0}, {0, 1}, {0.5, 1}};
  const Vec2 offset = offsets[static_cast<int>(format.siting)];
  if (format.layout->chroma_shift_x == 1) place.x = 2 * x + offset.x;
  if (format.layout->chroma_shift_y == 1) place.y = 2 * y + offset.y;
  return place;
}

double reference_sample(const Mapping& mapping, const ConstFrameView& source, int component, Vec2 output_point,
                        Vec2 spacing, const Sampling& sampling, int field) {
  const Lattice lattice(source.format, component, field);
  const auto index_at = [&](double dx, double dy) {
    return lattice.index_of(position_of(mapping, {output_point.x + dx * spacing.x, output_point.y + dy * spacing.y}));
  };
  constexpr double h = 1e-4;
  const Vec2 at = index_at(0, 0);
  Vec2 scale;
  if (sampling.antialias) {
    const Vec2 right = index_at(h, 0);
    const Vec2 below = index_at(0, h);
    scale = {std::hypot(right.x - at.x, below.x - at.x) / h, std::hypot(right.y - at.y, below.y - at.y) / h};
  }
  const Size size = source.format.layout->component_size(component, source.format.size);
  const int last_row = (size.height - 1 - field) / lattice.fields;
  const auto columns = taps_at(at.x, scale.x, sampling);
  double sum = 0;
  for (const auto& [j, down] : taps_at(at.y, scale.y, sampling)) {
    const int y = std::clamp(j, 0, last_row) * lattice.fields + field;
    for (const auto& [i, across] : columns) {
      sum += down * across * sample_at(source, component, std::clamp(i, 0, size.width - 1), y);
    }
  }
  return sum;
}

std::ostream& operator<<(std::ostream& out, const Difference& difference) {
  return out << "largest " << difference.largest << ", mean " << difference.mean << " over "
             << difference.picture_samples << " samples of picture and " << difference.fill_samples << " of fill";
}

Difference difference_from_reference(const Mapping& mapping, const ConstFrameView& source, const ConstFrameView& output,
                                     const Sampling& sampling) {
  const PixelLayout& layout = *source.format.layout;
  const Size from = source.format.size;
  const Size to = output.format.size;
  Difference difference;
  for (int c = 0; c < layout.component_count; ++c) {
    const Size size = layout.component_size(c, to);
    for (int y = 0; y < size.height; ++y) {
      const int field = source.format.interlaced ? y % 2 : 0;
      const Vec2 spacing = Lattice(output.format, c, field).spacing;
      for (int x = 0; x < size.width; ++x) {
        const Vec2 place = place_of(output.format, c, x, y);
        if (place.x > to.width - 1 || place.y > to.height - 1) continue;
        const Vec2 p = position_of(mapping, place);
        const double inset = std::min({p.x, p.y, from.width - 1 - p.x, from.height - 1 - p.y});
        if (inset < 0 && inset > -position_tolerance) continue;
        const Vec2 index = Lattice(source.format, c, field).index_of(p);
        if (sampling.filter() == Interpolation::nearest && (is_near_a_tie(index.x) || is_near_a_tie(index.y))) continue;

        double expected = inset >= 0 ? reference_sample(mapping, source, c, place, spacing, sampling, field)
                                     : black_of(output.format, c);
        if (layout.type != SampleType::f32) expected = std::clamp(expected, 0.0, full_scale(layout));
        const double error = (sample_at(output, c, x, y) - expected) * 255 / full_scale(layout);
        const bool wrong_fill = !(inset >= 0) && error != 0;
        difference.largest = std::max(difference.largest, wrong_fill || std::isnan(error) ? 255 : std::abs(error));
        difference.mean += error;
        ++(inset >= 0 ? difference.picture_samples : difference.fill_samples);
      }
    }
  }
  difference.mean /= std::max(difference.picture_samples, 1);
  return difference;
}

}  // namespace undistort::test
