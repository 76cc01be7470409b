#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "pipeline/undistorter.h"

namespace undistort {

// A capture loop's way through an Undistorter: frames go in without waiting, and come out in order. Upload, kernel and
// download of successive frames overlap. On the CPU, submit() does the work.
//
// Threads: one may submit while another collects. Lifetime: the Undistorter outlives it, and frames may outlive both.
// Destroying it waits for the frames on their way, and discards them.
class FrameStream {
 public:
  struct Options {
    std::optional<FrameFormat> output{};  // Its size is set by the stream. By default it is the source's format.
    int depth = 8;                        // How many frames may wait to be collected.
  };

  // Builds the map.
  FrameStream(Undistorter& undistorter, const FrameFormat& source, const Options& options);
  FrameStream(Undistorter& undistorter, const FrameFormat& source) : FrameStream(undistorter, source, {{}, 8}) {}
  ~FrameStream();

  // A frame from the ring for the camera to write into. Its planes follow each other, with no padding.
  Frame acquire();
  // Starts one of those, or one in the caller's memory, which is best registered. It holds the frame's buffer until the
  // result is collected, and the pixels must not change before then. False, with nothing done, if `depth` frames wait.
  [[nodiscard]] bool submit(Frame source);
  // The oldest frame's result, which has no padding either. Nothing if none has been submitted within `patience`.
  std::optional<Frame> collect(std::chrono::nanoseconds patience = {});
  // Submitted, and not yet collected.
  int pending() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace undistort
