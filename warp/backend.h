#pragma once

#include <memory>
#include <string>

#include "warp/error.h"
#include "warp/image.h"
#include "warp/job.h"

namespace undistort {

class Gpu;
struct WarpPlan;

// A plan made ready to run: its maps stay where the backend works for as long as it lives. It outlives its jobs.
class Warp {
 public:
  virtual ~Warp() = default;
  // The frames have the plan's formats, and no work on them is pending. Any thread may call it.
  virtual std::unique_ptr<Job> submit(const ConstFrameView& source, const FrameView& output) = 0;
  // The same, but its job need not know its times.
  virtual std::unique_ptr<Job> submit_untimed(const ConstFrameView& source, const FrameView& output) {
    return submit(source, output);
  }
  // See Undistorter::enqueue.
  virtual void enqueue(const ConstFrameView& /*source*/, const FrameView& /*output*/, void* /*stream*/,
                       const FrameStack& /*stack*/) {
    throw UsageError("work on a stream needs the CUDA backend");
  }
};

// The seam between CPU and CUDA. It outlives its warps.
class Backend {
 public:
  virtual ~Backend() = default;
  virtual std::string name() const = 0;    // "cuda" or "cpu".
  virtual std::string device() const = 0;  // For people: "NVIDIA H100", "16 threads, AVX2".
  // See Undistorter::allocate.
  virtual Buffer allocate(std::size_t bytes) = 0;
  virtual std::unique_ptr<Warp> prepare(std::shared_ptr<const WarpPlan> plan) = 0;
  // Null on the CPU.
  virtual Gpu* gpu() const { return nullptr; }
};

inline Frame ring_frame(Backend& backend, const FrameFormat& format) {
  const Buffer buffer = backend.allocate(frame_bytes(format));
  return {buffer, frame_at(buffer.get(), format)};
}

}  // namespace undistort
