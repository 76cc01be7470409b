#pragma once

// Timing of the GPU and its link, on the current device, for benchmarks.

#include <functional>
#include <vector>

#include "cuda/runtime.h"

namespace undistort::cuda {

// Pairs of frames in device memory: together too large for the GPU's cache, so that each run finds its own cold.
class RotatingFrames {
 public:
  RotatingFrames(const ConstFrameView& source, const FrameFormat& output);

  using Work = std::function<void(const FrameView& source, const FrameView& output, cudaStream_t stream)>;
  // Microseconds for one run of `work`: the median of replays of a CUDA graph that runs it on each pair in turn.
  double microseconds(const Work& work) const;
  // The same for a plain copy of each source to its output, which must be no smaller.
  double copy_microseconds() const;

 private:
  cudaStream_t stream() const { return stream_.get(); }

  Stream stream_ = make_stream();
  std::vector<DeviceMemory> memory_;
  std::vector<std::pair<FrameView, FrameView>> pairs_;
};

// Copies of this many bytes a second, between pinned memory and the device.
struct LinkRates {
  double upload = 0;
  double download = 0;
  double both_ways = 0;  // Each way, with the two directions busy at once.
};
LinkRates measure_link(std::size_t bytes);

}  // namespace undistort::cuda
