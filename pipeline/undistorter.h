#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "config/engine_settings.h"
#include "config/geometry_settings.h"
#include "warp/error.h"
#include "warp/image.h"
#include "warp/job.h"

namespace undistort {

class Backend;
class Corrector;
struct Correction;
struct FrameShape;

// Pixel centres are integers, as in OpenCV.
struct Point {
  double x = 0;
  double y = 0;
};

// Calibration in, frames corrected. A map is built on the first frame of each format, and kept for the next.
// Failures throw Error, or UsageError for a wrong calibration, setting or frame.
//
// Threads: any may call any method, at once. Instances share nothing. None survives fork().
// Lifetime: it outlives its jobs and all work that it has enqueued; its buffers may outlive it.
class Undistorter {
 public:
  explicit Undistorter(const GeometrySettings& geometry, const EngineSettings& engine = {});
  ~Undistorter();
  Undistorter(Undistorter&&) noexcept;
  Undistorter& operator=(Undistorter&&) noexcept;

  bool uses_gpu() const;
  // The size of the frames that the calibration was made for, if it says. Others of that shape are rescaled to.
  std::optional<Size> calibrated_size() const;
  Size output_size(Size source);
  // The source's format at the output's size.
  FrameFormat output_format(const FrameFormat& source);
  // K of the output, row by row. None for other projections than pinhole, stored maps and pairs side by side.
  std::optional<std::array<double, 9>> camera_matrix(Size source);

  // Corrects one frame into a new one of the same format, from allocate().
  Frame process(const ConstFrameView& source);
  // The same into the caller's frame, which has output_size() and does not overlap the source. Its layout, range,
  // matrix and siting may differ from the source's, and are then converted in the same pass.
  void process(const ConstFrameView& source, const FrameView& output);
  // Starts that and returns; three or more jobs in flight overlap upload, kernel and download. Both frames must live
  // until the job has finished, and no stream of the caller's may have work on them pending.
  [[nodiscard]] std::unique_ptr<Job> submit(const ConstFrameView& source, const FrameView& output,
                                            Timing timing = Timing::on);

  // Puts the kernels for frames in device memory on a cudaStream_t. After prepare() it neither waits nor allocates. It
  // can be captured in a CUDA graph, which keeps its map as prepare() does. Pointers and pitches that are multiples of
  // 16 are fastest, and those of 4 nearly so.
  void enqueue(const ConstFrameView& source, const FrameView& output, void* stream, const FrameStack& stack = {});
  // Builds the map for a pair of formats now, rather than on their first frame, and keeps it for good. Of other maps,
  // the last eight are kept.
  void prepare(const FrameFormat& source, const FrameFormat& output);

  // Memory from the ring: pinned where that speeds up the backend, aligned to 64 bytes, and zeroed when first handed
  // out. It returns to the ring when its last holder lets go. Never waits for a buffer: the ring grows.
  Buffer allocate(std::size_t bytes);
  // Its rows are padded to 64 bytes.
  Frame allocate(const FrameFormat& format);
  // Makes the caller's own memory as fast as the ring's, for as long as the result is held. Let go of that before
  // freeing the memory. It takes milliseconds, and so suits buffers that are used many times. It holds for all
  // instances, and a second registration fails.
  [[nodiscard]] Buffer register_memory(void* data, std::size_t bytes);

  // These move points in place. They may lie outside their frames; those with no answer become NaN. `source` is the
  // frames' size, if that is not the calibration's. Stored maps and pairs side by side have no points.
  void to_output(std::span<Point> points, std::optional<Size> source = {});
  void to_source(std::span<Point> points, std::optional<Size> source = {});
  // A gray frame of the output's size: 255 where frames of this size give picture, 0 where they give fill.
  Frame valid_mask(Size source);
  // Each output pixel's source position as the kernels use it, row by row as x, y; -1, -1 where there is none.
  std::vector<float> source_positions(Size source);

  // The rest is for undistort::video, and its types are not installed.

  // Several may share a backend.
  Undistorter(Corrector corrector, const EngineSettings& engine, std::shared_ptr<Backend> backend);
  const Corrector& corrector() const;
  Backend& backend() const;
  // Fixes the output's size and camera to those for frames of this shape, and takes its turns for all frames. Frames of
  // other sizes then give the same view, as a video needs. Otherwise each size of frame has its own.
  void hold_view(FrameShape first);
  // The output's size and camera for frames of this size. Throws UsageError if the calibration does not fit them.
  Correction correction(Size source);
  // With the filter that suits what the frame was found to hold, in place of the settings'.
  [[nodiscard]] std::unique_ptr<Job> submit(const ConstFrameView& source, const FrameView& output, Interpolation filter,
                                            Timing timing = Timing::on);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace undistort
