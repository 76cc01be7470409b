#pragma once

// The formats, filters, sizes and lenses at which both backends' kernels are timed.

#include <algorithm>
#include <cstdio>
#include <regex>

#include "tests/support/frames.h"
#include "tests/support/mappings.h"
#include "warp/plan.h"

namespace undistort::test {

struct Scene {
  std::string name;
  MappingPtr mapping;
  // For peers, as x, y pairs: full size, then half size.
  std::array<std::vector<float>, 2> dense_maps;
};

struct KernelCase {
  const Scene& scene;
  const Frame& source;
  Interpolation filter;
  std::string name;

  std::shared_ptr<const WarpPlan> plan(ThreadPool& pool) const {
    const FrameFormat& format = source.view.format;
    return std::make_shared<const WarpPlan>(make_plan({&scene.mapping, 1}, format, format, {filter, false}, pool));
  }
};

// Calls `run` for each case whose name, such as "3072x2048 mild nv12 cubic", has a match for the pattern.
template <class Run>
void for_each_kernel_case(const std::string& pattern, Run run) {
  using enum Interpolation;
  const std::regex wanted(pattern);
  for (const Size size : {Size{640, 480}, {1920, 1080}, {3072, 2048}, {7680, 4320}, {2591, 1943}}) {
    for (Scene scene :
         {Scene{"mild", mild_lens(size)}, {"fisheye", strong_fisheye(size)}, {"rotated", mild_lens(size, 30)}}) {
      for (const char* layout :
           {"gray", "yuv420p", "nv12", "p010", "rgb24", "rgba", "yuv444p", "gray16", "rgb48", "grayf32", "rgbaf32"}) {
        Frame source;
        for (const auto& [filter, filter_name] :
             {std::pair{nearest, "nearest"}, {linear, "linear"}, {cubic, "cubic"}, {lanczos, "lanczos"}}) {
          const std::string name = to_string(size) + " " + scene.name + " " + layout + " " + filter_name;
          if (!std::regex_search(name, wanted)) continue;
          if (scene.dense_maps[0].empty())
            scene.dense_maps = {dense_positions(*scene.mapping, 1), dense_positions(*scene.mapping, 2)};
          if (source.buffer == nullptr) source = noise_frame(format_of(layout, size));
          run(KernelCase{scene, source, filter, name});
          std::fflush(stdout);
        }
      }
    }
  }
}

}  // namespace undistort::test
