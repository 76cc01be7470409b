#pragma once

#include <array>
#include <memory>
#include <optional>

#include "pipeline/file_settings.h"
#include "warp/error.h"
#include "warp/image.h"

namespace undistort {

// The corrected frames of a video or a sequence, one by one, into the caller's memory. What the GPU decodes stays on
// it. Frames are as they are stored: see quarter_turns(). Failures throw Error or UsageError.
//
// Threads: one at a time. Lifetime: destroying it waits for the work that it has enqueued.
class FrameReader {
 public:
  // Of the settings, it uses the geometry, the engine, the decoder and the rate.
  FrameReader(const std::filesystem::path& input, const RunSettings& settings, const Selection& selection = {});
  ~FrameReader();

  // These hold for all frames.
  Size output_size() const;
  std::optional<std::array<double, 9>> camera_matrix() const;  // See Undistorter::camera_matrix.
  bool is_mirrored() const;                                    // Left and right swap, before the turns.
  int quarter_turns() const;                                   // Clockwise, to show them upright.
  double frame_rate() const;                                   // Nominal.
  std::string decoder() const;                                 // "nvdec", "nvjpeg" or "software".

  // Moves to the next frame, and returns its time in seconds on the input's clock. Nothing at the end.
  std::optional<double> next();
  // Corrects that frame into one of output_size() and any layout, and waits.
  void read(const FrameView& output);
  // The same into device memory, in the order of a cudaStream_t. It waits only for a frame that software has decoded.
  void enqueue(const FrameView& output, void* stream);

  // What has been wrong with the input so far, a line each. The frames are all that could be saved.
  std::vector<std::string> damage() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace undistort
