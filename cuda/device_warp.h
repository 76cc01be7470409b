#pragma once

#include <vector>

#include "cuda/runtime.h"
#include "cuda/staged_kernel.h"
#include "warp/plan.h"

namespace undistort::cuda {

// A plan's maps on the current device, and the kernels that suit them.
class DeviceWarp {
 public:
  explicit DeviceWarp(const WarpPlan& plan);

  // Enqueues and returns, without allocating. The frames are in device memory, which must live until `stream` has done
  // the work. Planes whose pointers and pitches are multiples of 4, with whole last rows, take the tuned kernel.
  void launch(const ConstFrameView& source, const FrameView& output, cudaStream_t stream) const {
    launch_stack(source, output, {}, stream);
  }
  void launch_stack(const ConstFrameView& source, const FrameView& output, const FrameStack& stack,
                    cudaStream_t stream) const;

 private:
  struct Step {
    Pass pass;  // With its map in device memory.
    DeviceMemory tiles;
    DeviceMemory dense;
    DeviceMemory depth_gains;
    DeviceMemory shrinking_tiles;
    int shrinking_count = 0;
    Staging staging;
  };

  static Step upload(const WarpPlan::Step& step, int tiles_per_processor);

  std::vector<std::vector<Step>> pictures_;
};

}  // namespace undistort::cuda
