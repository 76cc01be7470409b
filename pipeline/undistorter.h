#pragma once

#include <memory>
#include <string>

#include "config/corrector.h"
#include "config/engine_settings.h"
#include "warp/backend.h"
#include "warp/image.h"

namespace undistort {

// Whether the settings leave the choice open, and the CPU would be done about when a GPU was ready.
bool is_too_short_for_gpu(const EngineSettings& settings);
// How many GPUs CUDA sees; 0 without a driver.
int count_gpus();
// Picks a backend as the settings say, and logs which. Throws Error if CUDA is asked for and cannot run.
std::unique_ptr<Backend> make_backend(const EngineSettings& settings);

// Calibration in, frames corrected. A map is built on the first frame of each format, and kept for the next.
// Any thread may call any method. It must outlive its jobs; its buffers may outlive it.
class Undistorter {
 public:
  explicit Undistorter(const GeometrySettings& geometry, const EngineSettings& engine = {});
  // Several may share a backend.
  Undistorter(Corrector corrector, const EngineSettings& engine, std::shared_ptr<Backend> backend);
  ~Undistorter();
  Undistorter(Undistorter&&) noexcept;
  Undistorter& operator=(Undistorter&&) noexcept;

  const Corrector& corrector() const;
  Backend& backend() const;

  // Fixes the output's size and camera to those for frames of this shape, and takes its turns for all frames. Frames of
  // other sizes then give the same view, as a video needs. Otherwise each size of frame has its own.
  void hold_view(FrameShape first);
  // The output's size and camera for frames of this size. Throws UsageError if the calibration does not fit them.
  Correction correction(Size source);
  // The source's format at the output's size.
  FrameFormat output_format(const FrameFormat& source);

  // Memory from the ring: pinned where that speeds up the backend, aligned to 64 bytes, and zeroed when first handed
  // out. It returns to the ring when its last holder lets go. Never waits for a buffer: the ring grows.
  Buffer allocate(std::size_t bytes);
  Frame allocate(const FrameFormat& format);

  // Starts a frame and returns; three or more jobs in flight overlap upload, kernel and download. Both frames must
  // live, and not overlap, until the job has finished. `output` has output_format()'s size. Its layout, range, matrix
  // and siting may differ from the source's, and are then converted in the same pass.
  [[nodiscard]] std::unique_ptr<Job> submit(const ConstFrameView& source, const FrameView& output);
  // Corrects one frame and waits for it.
  void process(const ConstFrameView& source, const FrameView& output);

  // A gray frame of the output's size: 255 where frames of this size give picture, 0 where they give fill.
  Frame valid_mask(Size source);
  // Each output pixel's source position as the kernels use it, row by row as x, y; -1, -1 where there is none.
  std::vector<float> source_positions(Size source);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace undistort
