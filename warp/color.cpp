#include "warp/color.h"

#include <cmath>
#include <limits>

namespace undistort {
namespace {

using ColorRow = std::array<double, 3>;
using ColorTable = std::array<ColorRow, 3>;

// code = zero + span * value, where luma, RGB and alpha run from 0 to 1 and chroma from -1/2 to 1/2.
struct Coding {
  double zero;
  double span;
};

Coding coding_of(const FrameFormat& format, int component) {
  const PixelLayout& layout = *format.layout;
  if (layout.type == SampleType::f32) return {0, 1};
  const double unit = 1 << (layout.depth - 8);
  const bool limited =
      format.range == ColorRange::limited && layout.model != ColorModel::rgb && component < layout.color_count();
  if (layout.is_chroma(component)) return {128 * unit, limited ? 224 * unit : 256 * unit - 1};
  return limited ? Coding{16 * unit, 219 * unit} : Coding{0, 256 * unit - 1};
}

ColorRow luma_from_rgb(ColorMatrix matrix) {
  if (matrix == ColorMatrix::bt601) return {0.299, 0.587, 0.114};
  return matrix == ColorMatrix::bt709 ? ColorRow{0.2126, 0.7152, 0.0722} : ColorRow{0.2627, 0.6780, 0.0593};
}

ColorTable rgb_from(const FrameFormat& format) {
  if (format.layout->model == ColorModel::rgb) return {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  if (format.layout->model == ColorModel::gray) return {{{1, 0, 0}, {1, 0, 0}, {1, 0, 0}}};
  const auto [r, g, b] = luma_from_rgb(format.matrix);
  return {{{1, 0, 2 * (1 - r)}, {1, -2 * (1 - b) * b / g, -2 * (1 - r) * r / g}, {1, 2 * (1 - b), 0}}};
}

ColorTable from_rgb(ColorModel model, ColorMatrix matrix) {
  if (model == ColorModel::rgb) return {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  const auto [r, g, b] = luma_from_rgb(matrix);
  return {{{r, g, b}, {-r / (2 - 2 * b), -g / (2 - 2 * b), 0.5}, {0.5, -g / (2 - 2 * r), -b / (2 - 2 * r)}}};
}

// The weights of the source's values in one of the output's.
std::array<double, 4> mixture(const FrameFormat& source, const FrameFormat& output, int component) {
  std::array<double, 4> weights{};
  const int source_colors = source.layout->color_count();
  if (component == output.layout->color_count()) {
    if (source.layout->component_count > source_colors) weights[source_colors] = 1;
    return weights;
  }
  // Gray has no matrix of its own: it is the source's luma.
  const ColorMatrix matrix = output.layout->model == ColorModel::gray ? source.matrix : output.matrix;
  const ColorRow row = from_rgb(output.layout->model, matrix)[component];
  const ColorTable rgb = rgb_from(source);
  for (int s = 0; s < source_colors; ++s) {
    const double weight = row[0] * rgb[0][s] + row[1] * rgb[1][s] + row[2] * rgb[2][s];
    weights[s] = std::round(weight * 1e9) / 1e9;  // Exactly 0 or 1 where the two tables cancel.
  }
  return weights;
}

}  // namespace

ComponentRule component_rule(const FrameFormat& source, const FrameFormat& output, int component,
                             const Sampling& sampling) {
  const PixelLayout& layout = *output.layout;
  const bool is_float = layout.type == SampleType::f32;
  Coding to = coding_of(output, component);
  if (is_float && layout.model == ColorModel::rgb && component < 3) {
    to = {-sampling.mean[component] / sampling.deviation[component], 1 / sampling.deviation[component]};
  }

  ComponentRule rule{.weights = mixture(source, output, component), .bias = to.zero, .black = to.zero};
  for (int s = 0; s < source.layout->component_count; ++s) {
    const Coding from = coding_of(source, s);
    const double gain = rule.weights[s] * to.span / from.span;
    rule.bias -= gain * from.zero;
    rule.weights[s] = gain / (1 << source.layout->shift);
  }
  const bool gains_alpha =
      component == layout.color_count() && source.layout->component_count == source.layout->color_count();
  if (gains_alpha) rule.bias = to.span;

  if (!is_float) {
    rule.high = (1 << layout.depth) - 1;
  } else if (source.layout->type != SampleType::f32) {
    rule.low = to.zero;
    rule.high = to.zero + to.span;
  } else {
    rule.high = std::numeric_limits<double>::infinity();
    rule.low = -rule.high;
  }
  return rule;
}

}  // namespace undistort
