#pragma once

namespace undistort {

// Milliseconds on the backend's own clock, which for CUDA is the GPU's events.
struct TimeSpan {
  double start_ms = 0;
  double end_ms = 0;
  double ms() const { return end_ms - start_ms; }
};

// When one frame's stages ran. The CPU backend has only a kernel, as has a frame in mapped memory.
struct StageTimes {
  TimeSpan upload;
  TimeSpan kernel;
  TimeSpan download;
};

// Timing a small frame's stages on a GPU takes about as long as its kernel.
enum class Timing : bool { off, on };

// One frame on its way. Destroying it waits for it, so declare it after the frames that it reads and writes.
class Job {
 public:
  virtual ~Job() = default;
  // Blocks until the output is complete, on any one thread. Throws Error if the device failed.
  virtual StageTimes wait() = 0;
};

}  // namespace undistort
