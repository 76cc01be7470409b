#pragma once

#include <memory>
#include <span>
#include <vector>

#include "warp/image.h"
#include "warp/kernel/pass.h"
#include "warp/map/tile_map.h"

namespace undistort {

// All that a backend needs to turn frames of one format into frames of another.
struct WarpPlan {
  struct Step {
    std::shared_ptr<const TileMap> map;
    Pass pass;  // Its views of the map and the gains are in host memory.
    std::shared_ptr<const std::vector<float>> depth_gains{};
  };
  // A frame, a field, or one side of a pair: one step, or two if chroma has a grid of its own.
  using Picture = std::vector<Step>;

  FrameFormat source;
  FrameFormat output;
  std::vector<Picture> pictures;
};

// `mappings` holds one, or several for pictures that lie side by side. Throws UsageError if the formats do not fit.
WarpPlan make_plan(std::span<const std::shared_ptr<const Mapping>> mappings, const FrameFormat& source,
                   const FrameFormat& output, const Sampling& sampling, ThreadPool& pool);

// The pass with its pointers set to these frames, which may be in host or device memory.
Pass bind_frames(Pass pass, const ConstFrameView& source, const FrameView& output);

}  // namespace undistort
