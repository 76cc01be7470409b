// Every backend and instruction set against the float64 reference.

#include <algorithm>

#include "tests/support/backends.h"
#include "tests/support/frames.h"
#include "tests/warp/reference.h"

namespace undistort::test {
namespace {

using enum Interpolation;
constexpr Interpolation all_filters[] = {nearest, linear, cubic, lanczos};
// One for each sample type and channel count, and each way of grouping planes.
constexpr std::string_view typical_layouts[] = {"gray",    "yuv420p", "nv12",   "rgb24",   "bgra",   "p010",
                                                "yuyv422", "rgb48",   "rgba64", "grayf32", "rgbf32", "rgbaf32"};

// A frame with odd pitches, whose every byte outside the picture is checked afterwards.
class GuardedFrame {
 public:
  GuardedFrame(const FrameFormat& format, bool bottom_up) : view{format} {
    const int gap = 3 * format.layout->sample_bytes();
    for (int p = 0; p < format.layout->plane_count(); ++p) {
      const Size extent = format.layout->plane_extent(p, format.size);
      const int pitch = extent.width + gap;
      planes_[p].assign(pitch * (extent.height + 2), guard);
      view.planes[p] = {&planes_[p][bottom_up ? pitch * extent.height : pitch], bottom_up ? -pitch : pitch};
    }
  }

  // Overwrites the picture.
  bool guards_are_intact() {
    for (int p = 0; p < view.format.layout->plane_count(); ++p) {
      const Size extent = view.format.layout->plane_extent(p, view.format.size);
      for (int y = 0; y < extent.height; ++y) std::fill_n(view.planes[p].row(y), extent.width, guard);
      if (std::ranges::count(planes_[p], guard) != std::ssize(planes_[p])) return false;
    }
    return true;
  }

  FrameView view;

 private:
  static constexpr std::uint8_t guard = 0xa5;
  std::array<std::vector<std::uint8_t>, 4> planes_;
};

class Kernels : public BackendTest {
 protected:
  Difference expect_like_reference(const MappingPtr& mapping, const FrameFormat& format, const Sampling& sampling,
                                   bool bottom_up = false) {
    SCOPED_TRACE(format.layout->name + " " + to_string(format.size) + ", filter " +
                 std::to_string(static_cast<int>(sampling.interpolation)) + (sampling.antialias ? ", widened" : ""));
    const GuardedFrame source(format, bottom_up);
    paint_noise(source.view, format.size.width);
    FrameFormat output_format = format;
    output_format.size = mapping->output_size();
    GuardedFrame output(output_format, bottom_up);
    warp({mapping}, source.view, output.view, sampling);

    const Difference difference = difference_from_reference(*mapping, source.view, output.view, sampling);
    const Interpolation filter = sampling.interpolation;
    EXPECT_LE(difference.largest, filter == nearest ? 0 : filter == linear ? 3 : 4) << difference;
    // Rounding alone moves the mean of a few samples further.
    if (difference.picture_samples > 2000) {
      EXPECT_LT(std::abs(difference.mean), 0.05) << difference;
    }
    EXPECT_TRUE(output.guards_are_intact());
    return difference;
  }
};

TEST_P(Kernels, EveryLayoutMatchesTheReference) {
  const Size size{133, 75};
  for (const PixelLayout& layout : pixel_layouts()) {
    const Difference difference = expect_like_reference(
        mild_lens(size, 20), {.layout = &layout, .size = size, .range = ColorRange::limited}, {.antialias = false});
    EXPECT_GT(difference.picture_samples, 5000);
    EXPECT_GT(difference.fill_samples, 100);
  }
}

TEST_P(Kernels, EveryFilterMatchesTheReferenceOnWholeTiles) {
  // A part of a large frame, where polynomials fit.
  const Size size{200, 140};
  const MappingPtr lens = mild_lens({3072, 2048}, 3);
  const auto mapping = std::make_shared<FunctionMapping>(size, Size{230, 170}, [&](Vec2 p) {
    const Vec2 q = position_of(*lens, {p.x + 500, p.y + 400});
    return Vec2{q.x - 560, q.y - 390};
  });
  for (const std::string_view layout : typical_layouts) {
    for (const Interpolation filter : all_filters) {
      EXPECT_GT(expect_like_reference(mapping, format_of(layout, size), {filter, false}).picture_samples, 20000);
    }
  }
}

TEST_P(Kernels, FramesOfAnySizeWork) {
  for (const Size size : {Size{1, 1}, {2, 2}, {1, 40}, {3, 5}, {33, 17}, {64, 64}, {257, 3}}) {
    for (const std::string_view layout : typical_layouts) {
      for (const Interpolation filter : all_filters) {
        expect_like_reference(scaling(size, {size.width + 2, size.height + 2}), format_of(layout, size),
                              {filter, false});
      }
    }
  }
}

TEST_P(Kernels, LargeFramesKeepTheirPrecision) {
  expect_like_reference(mild_lens({1921, 1081}), format_of("yuv420p", {1921, 1081}), {linear, false});
  for (const Size size : {Size{max_frame_side, 40}, {40, max_frame_side}}) {
    expect_like_reference(scaling(size, {size.width - 7, size.height - 7}), format_of("gray", size), {linear, false});
  }
}

TEST_P(Kernels, TurnedAndMirroredViewsWork) {
  const Size size{170, 130};
  const MappingPtr mirror = centred_mapping(size, size, [](Vec2 p) { return Vec2{-0.9 * p.x, 0.9 * p.y}; });
  for (const MappingPtr& mapping : {mild_lens(size, 45), mild_lens(size, 90), mild_lens(size, 180), mirror}) {
    for (const std::string_view layout : {"yuv420p", "rgb24", "p010"}) {
      expect_like_reference(mapping, format_of(layout, size), {cubic, false});
    }
  }
}

TEST_P(Kernels, WindowsTooLargeToStageWork) {
  for (const std::string_view layout : typical_layouts) {
    for (const Interpolation filter : all_filters) {
      expect_like_reference(scaling({300, 290}, {47, 41}), format_of(layout, {300, 290}), {filter, false});
    }
  }
  expect_like_reference(scaling({2300, 2100}, {31, 29}), format_of("gray", {2300, 2100}), {cubic, true});
}

TEST_P(Kernels, WidenedFiltersMatchTheReference) {
  for (const Interpolation filter : {linear, cubic, lanczos}) {
    for (const std::string_view layout : typical_layouts) {
      expect_like_reference(scaling({150, 70}, {45, 50}), format_of(layout, {150, 70}), {filter, true});
    }
    expect_like_reference(strong_fisheye({400, 200}), format_of("yuv420p", {400, 200}), {filter, true});
  }
}

TEST_P(Kernels, StepsAndHolesInAMapAreExact) {
  const Size size{150, 100};
  const MappingPtr torn = centred_mapping(
      size, size,
      [](Vec2 p) {
        if (std::hypot(p.x - 0.2, p.y) < 0.02) return Vec2{NAN, NAN};
        return Vec2{p.x < -0.11 ? p.x + 0.503 : 0.97 * p.x, 0.97 * p.y};
      },
      false);
  for (const Interpolation filter : all_filters) {
    for (const std::string_view layout : {"yuv420p", "rgb24", "grayf32"}) {
      EXPECT_GT(expect_like_reference(torn, format_of(layout, size), {filter, true}).fill_samples, 20);
    }
  }
}

TEST_P(Kernels, ChromaIsWarpedAtItsSiting) {
  const Size size{121, 91};
  for (int siting = 0; siting <= static_cast<int>(ChromaSiting::bottom); ++siting) {
    FrameFormat format = format_of("yuv420p", size);
    format.siting = static_cast<ChromaSiting>(siting);
    expect_like_reference(mild_lens(size, 180), format, {linear, false});
  }
}

TEST_P(Kernels, FieldsAreWarpedApart) {
  for (const std::string_view layout : {"yuv420p", "uyvy422", "yuv422p10"}) {
    FrameFormat format = format_of(layout, {120, 90});
    format.interlaced = true;
    expect_like_reference(mild_lens(format.size, 5), format, {cubic, false});
  }
}

TEST_P(Kernels, BottomUpFramesWork) {
  for (const std::string_view layout : {"yuv420p", "bgr24"}) {
    expect_like_reference(mild_lens({200, 150}, 5), format_of(layout, {200, 150}), {cubic, false}, true);
  }
}

TEST_P(Kernels, IdentityReturnsTheSameSamples) {
  for (const PixelLayout& layout : pixel_layouts()) {
    for (const Interpolation filter : {cubic, lanczos}) {
      const Frame source = noise_frame(
          {.layout = &layout, .size = {67, 35}, .siting = ChromaSiting::center, .interlaced = filter == lanczos});
      const Frame output = warped(identity_mapping({67, 35}), source.view, {filter});
      EXPECT_EQ(std::memcmp(source.buffer.get(), output.buffer.get(), frame_bytes(source.view.format)), 0)
          << layout.name;
    }
  }
}

TEST_P(Kernels, NearestKeepsFloatsThatAreNotNumbers) {
  const Frame source = make_frame(format_of("grayf32", {80, 80}));
  paint(source.view, [](int, int x, int) { return x < 20 ? NAN : x < 40 ? INFINITY : -1234.5; });
  const Frame output = warped(scaling({80, 80}, {100, 100}), source.view, {nearest});
  EXPECT_TRUE(std::isnan(sample_at(output.view, 0, 10, 50)));
  EXPECT_EQ(sample_at(output.view, 0, 40, 50), INFINITY);
  EXPECT_EQ(sample_at(output.view, 0, 70, 50), -1234.5);
}

TEST_P(Kernels, FlatPicturesStayFlatUpToTheirEdges) {
  for (const std::string_view layout : {"gray", "rgb24", "gray16"}) {
    for (const Interpolation filter : all_filters) {
      const Frame source = make_frame(format_of(layout, {160, 120}));
      const double white = full_scale(*source.view.format.layout);
      paint(source.view, [&](int, int, int) { return white; });
      for (const MappingPtr& mapping : {mild_lens({160, 120}, 30), strong_fisheye({160, 120})}) {
        const Frame output = warped(mapping, source.view, {filter});
        int blended = 0;
        for (int k = 0; k < 160 * 120; ++k) {
          const double value = sample_at(output.view, 0, k % 160, k / 160);
          blended += value != 0 && value != white ? 1 : 0;
        }
        EXPECT_EQ(blended, 0) << layout << ", filter " << static_cast<int>(filter);
      }
    }
  }
}

TEST_P(Kernels, PicturesSideBySideDoNotMix) {
  const Size side{70, 50};
  const std::vector<MappingPtr> mappings = {mild_lens(side, 4), mild_lens(side, -7)};
  const Frame source = noise_frame(format_of("yuv420p", {140, 50}));
  const Frame output = make_frame(source.view.format);
  warp(mappings, source.view, output.view, {cubic, false});
  for (int k = 0; k < 2; ++k) {
    const auto half = [&](ConstFrameView frame) {
      frame.format.size = side;
      for (int p = 0; p < 3; ++p) frame.planes[p].data += k * (p == 0 ? 70 : 35);
      return frame;
    };
    EXPECT_LE(difference_from_reference(*mappings[k], half(source.view), half(output.view), {cubic, false}).largest, 4);
  }
}

RUN_ON_EVERY_BACKEND(Kernels);

}  // namespace
}  // namespace undistort::test
