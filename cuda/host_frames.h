#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "cuda/runtime.h"
#include "warp/thread_pool.h"

namespace undistort::cuda {

// Where kernels find a frame that is in pinned host memory; nothing if it is pageable.
std::optional<FrameView> mapped_view(const ConstFrameView& host);

// Carries pageable frames through pinned ones, in bands: several threads copy them while the link moves those that are
// ready. CUDA would do the same on one thread. `pinned` and `device` are laid out by frame_at(). Any thread may call
// it.
class BandCopier {
 public:
  explicit BandCopier(int device) : device_(device) {}

  void copy(const ConstFrameView& from, const FrameView& to);
  void upload(const ConstFrameView& pageable, const FrameView& pinned, const FrameView& device, cudaStream_t stream);
  // `arrivals` gets an event for each band.
  static void start_download(const ConstFrameView& device, const FrameView& pinned, std::vector<Event>& arrivals,
                             cudaStream_t stream);
  void finish_download(const ConstFrameView& pinned, const FrameView& pageable, const std::vector<Event>& arrivals);

 private:
  template <class Work>
  void for_each_band(const FrameFormat& format, Work work);

  const int device_;
  std::once_flag pool_started_;
  std::optional<ThreadPool> pool_;
};

}  // namespace undistort::cuda
