#include "warp/plan.h"

#include <algorithm>
#include <tuple>

#include "warp/color.h"
#include "warp/error.h"
#include "warp/lens/camera.h"
#include "warp/map/positions.h"

namespace undistort {
namespace {

// Which part of a frame a picture is.
struct FramePart {
  int side = 0;
  int side_count = 1;
  int field = 0;
  int field_count = 1;
};

bool is_subsampled(const PixelLayout& layout, int component) {
  return layout.is_chroma(component) && layout.chroma_shift_x + layout.chroma_shift_y > 0;
}

Vec2 chroma_origin(const FrameFormat& format) {
  using enum ChromaSiting;
  const ChromaSiting at = format.siting;
  const double x = at == center || at == top || at == bottom ? 0.5 : 0;
  const double y = at == left || at == center ? 0.5 : at == bottom_left || at == bottom ? 1 : 0;
  return {x * format.layout->chroma_shift_x, y * format.layout->chroma_shift_y};
}

Grid grid_of(const FrameFormat& format, int component, const FramePart& part) {
  const PixelLayout& layout = *format.layout;
  Grid grid{layout.component_size(component, {format.size.width / part.side_count, format.size.height})};
  if (is_subsampled(layout, component)) {
    grid.origin = chroma_origin(format);
    grid.step = {1.0 + layout.chroma_shift_x, 1.0 + layout.chroma_shift_y};
  }
  grid.size.height = (grid.size.height - part.field + part.field_count - 1) / part.field_count;
  grid.origin.y += part.field * grid.step.y;
  grid.step.y *= part.field_count;
  return grid;
}

template <class Byte>
void locate(Samples<Byte>& samples, const FrameFormat& format, int component, const FramePart& part) {
  samples.component = format.layout->components[component];
  samples.size = grid_of(format, component, part).size;
  samples.first_column = part.side * samples.size.width;
  samples.first_row = part.field;
  samples.row_step = part.field_count;
}

Regrid regrid_between(const Grid& from, const Grid& to) {
  const Vec2 shift = to.sample_from_picture(from.origin);
  return {static_cast<float>(from.step.x / to.step.x), static_cast<float>(from.step.y / to.step.y),
          static_cast<float>(shift.x), static_cast<float>(shift.y)};
}

void sort_as_in_memory(std::vector<int>& components, const PixelLayout& layout) {
  std::ranges::sort(components, {},
                    [&](int c) { return std::pair(layout.components[c].plane, layout.components[c].offset); });
}

bool is_direct(const Pass& pass, const PixelLayout& source_layout) {
  if (pass.source_type != pass.target_type || pass.source_count != pass.target_count) return false;
  if (source_layout.shift != pass.target_shift) return false;
  const int channels = pass.targets[0].component.step;
  for (int t = 0; t < pass.target_count; ++t) {
    const PassTarget& target = pass.targets[t];
    for (const Component& component : {target.component, pass.sources[t].component}) {
      if (component.step != channels || component.offset != t % channels) return false;
    }
    for (int s = 0; s < pass.source_count; ++s) {
      if (target.weights[s] != (s == t ? 1.0F / (1 << pass.target_shift) : 0)) return false;
    }
    if (target.bias != 0 || pass.sources[t].regrid != Regrid{}) return false;
  }
  return pass.target_count % channels == 0;
}

// Scaling a photograph, or depth that is drawn in false colours, would only spoil it.
void check_depth_layouts(const PixelLayout& source, const PixelLayout& output) {
  const bool is_colour = source.model == ColorModel::yuv || (source.model == ColorModel::rgb && source.depth == 8);
  if (is_colour || output.model == ColorModel::yuv) {
    throw UsageError("--content depth: " + (is_colour ? source : output).name +
                     " is a format for colours, in which depth cannot be measured along a turned view");
  }
}

std::vector<float> depth_gains(const Mapping& mapping, const Grid& output, ThreadPool& pool) {
  const int width = output.size.width;
  std::vector<float> gains(static_cast<std::size_t>(width) * output.size.height);
  pool.for_each(output.size.height, [&](int y) {
    for (int x = 0; x < width; ++x) {
      const Vec2 point = output.picture_from_sample({1.0 * x, 1.0 * y});
      const double gain = mapping.depth_gain(point);
      gains[static_cast<std::size_t>(y) * width + x] = static_cast<float>(std::max(gain, 0.0));
      if (gain >= 0) continue;
      Vec2 source;
      mapping.source_from_output({&point, 1}, {&source, 1});
      if (is_inside(source, mapping.source_size())) {
        throw UsageError(
            "--content depth: the view shows what lies behind it, which has no depth along its axis; narrow it with "
            "--fov, or keep the values with --content labels");
      }
    }
  });
  return gains;
}

class PicturePlanner {
 public:
  PicturePlanner(const FrameFormat& source, const FrameFormat& output, const Sampling& sampling, const FramePart& part)
      : source_(source), output_(output), sampling_(sampling), part_(part) {
    for (int c = 0; c < output.layout->component_count; ++c) rules_[c] = component_rule(source, output, c, sampling);
  }

  WarpPlan::Picture plan(const Mapping& mapping, ThreadPool& pool) const {
    // Components share a pass if they lie on one grid and their map reads from one grid.
    std::vector<int> with_first;
    std::vector<int> others;
    for (int c = 0; c < output_.layout->component_count; ++c) {
      (grids_of(c) == grids_of(0) ? with_first : others).push_back(c);
    }
    WarpPlan::Picture picture;
    for (const std::vector<int>* targets : {&with_first, &others}) {
      if (!targets->empty()) picture.push_back(plan_step(mapping, *targets, pool));
    }

    // Copies are exact, where filters in float32 would only be very close.
    const bool same_grids = source_.layout->chroma_shift_x == output_.layout->chroma_shift_x &&
                            source_.layout->chroma_shift_y == output_.layout->chroma_shift_y &&
                            source_.siting == output_.siting;
    if (same_grids && is_identity(*picture[0].map, grid_of(source_, 0, part_).size)) {
      for (WarpPlan::Step& step : picture) step.pass.filter = Interpolation::nearest;
    }
    return picture;
  }

 private:
  // A component of the output and one of the source, each standing for its grid: 0 for full size, 1 for chroma.
  std::pair<int, int> grids_of(int component) const {
    const bool reads_full_size = rules_[component].weights[0] != 0 || component == output_.layout->color_count();
    return {is_subsampled(*output_.layout, component), !reads_full_size && is_subsampled(*source_.layout, 1)};
  }

  WarpPlan::Step plan_step(const Mapping& mapping, std::vector<int> targets, ThreadPool& pool) const {
    const auto [output_grid, source_grid] = grids_of(targets[0]);
    const Grid map_source = grid_of(source_, source_grid, part_);
    const bool antialias = sampling_.antialias && sampling_.filter() != Interpolation::nearest;
    auto map = std::make_shared<const TileMap>(
        build_tile_map(mapping, map_source, grid_of(output_, output_grid, part_), antialias, pool));

    std::vector<int> sources;
    for (int s = 0; s < source_.layout->component_count; ++s) {
      if (std::ranges::any_of(targets, [&](int t) { return rules_[t].weights[s] != 0; })) sources.push_back(s);
    }
    sort_as_in_memory(sources, *source_.layout);
    sort_as_in_memory(targets, *output_.layout);

    Pass pass{.map = map->view(),
              .filter = sampling_.filter(),
              .source_type = source_.layout->type,
              .target_type = output_.layout->type,
              .target_shift = output_.layout->shift};
    for (const int component : sources) {
      PassSource& source = pass.sources[pass.source_count++];
      locate(source, source_, component, part_);
      source.regrid = regrid_between(map_source, grid_of(source_, component, part_));
    }
    for (const int component : targets) {
      PassTarget& target = pass.targets[pass.target_count++];
      locate(target, output_, component, part_);
      const ComponentRule& rule = rules_[component];
      for (int s = 0; s < pass.source_count; ++s) target.weights[s] = static_cast<float>(rule.weights[sources[s]]);
      target.bias = static_cast<float>(rule.bias);
      target.low = static_cast<float>(rule.low);
      target.high = static_cast<float>(rule.high);
      target.fill = static_cast<float>(rule.black);
    }
    if (sampling_.content != Content::depth || !mapping.turns_axis()) {
      pass.direct = is_direct(pass, *source_.layout);
      return {std::move(map), pass};
    }

    check_depth_layouts(*source_.layout, *output_.layout);
    const auto gains =
        std::make_shared<const std::vector<float>>(depth_gains(mapping, grid_of(output_, 0, part_), pool));
    pass.depth_gains = gains->data();
    for (int t = 0; t < pass.target_count; ++t) pass.targets[t].is_depth = targets[t] < output_.layout->color_count();
    return {std::move(map), pass, gains};
  }

  FrameFormat source_;
  FrameFormat output_;
  Sampling sampling_;
  FramePart part_;
  std::array<ComponentRule, 4> rules_;
};

void check_fit(const FrameFormat& format, Size picture, int side_count) {
  check_format(format);
  const Size wanted{picture.width * side_count, picture.height};
  if (format.size != wanted) {
    throw UsageError("a frame is " + to_string(format.size) + " where " + to_string(wanted) + " is needed");
  }
  if (side_count > 1 && format.layout->chroma_shift_x != 0 && picture.width % 2 != 0) {
    throw UsageError("pictures side by side in " + format.layout->name + " need an even width, not " +
                     std::to_string(picture.width));
  }
}

template <class Byte>
void point_at(Samples<Byte>& samples, const BasicFrameView<Byte>& frame) {
  const BasicPlaneView<Byte>& plane = frame.planes[samples.component.plane];
  samples.data = plane.row(samples.first_row) +
                 samples.first_column * samples.component.step * frame.format.layout->sample_bytes();
  samples.pitch = plane.pitch * samples.row_step;
}

}  // namespace

WarpPlan make_plan(std::span<const std::shared_ptr<const Mapping>> mappings, const FrameFormat& source,
                   const FrameFormat& output, const Sampling& sampling, ThreadPool& pool) {
  const int side_count = static_cast<int>(mappings.size());
  check_fit(source, mappings[0]->source_size(), side_count);
  check_fit(output, mappings[0]->output_size(), side_count);
  if (!std::ranges::all_of(sampling.deviation, [](float deviation) { return deviation > 0; })) {
    throw UsageError("a deviation must be above zero");
  }

  // Each field needs a row of chroma.
  const int field_count = source.interlaced && std::min(source.size.height, output.size.height) >= 4 ? 2 : 1;
  WarpPlan plan{source, output};
  for (int side = 0; side < side_count; ++side) {
    for (int field = 0; field < field_count; ++field) {
      const PicturePlanner planner(source, output, sampling, {side, side_count, field, field_count});
      plan.pictures.push_back(planner.plan(*mappings[side], pool));
    }
  }
  return plan;
}

Pass bind_frames(Pass pass, const ConstFrameView& source, const FrameView& output) {
  for (int s = 0; s < pass.source_count; ++s) point_at(pass.sources[s], source);
  for (int t = 0; t < pass.target_count; ++t) point_at(pass.targets[t], output);
  return pass;
}

}  // namespace undistort
