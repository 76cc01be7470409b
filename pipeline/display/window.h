#pragma once

#include <memory>
#include <string>

#include "pipeline/ffmpeg/handles.h"
#include "pipeline/orientation.h"

namespace undistort {

// Frames are limited-range BT.601 yuv420p in host memory.
struct Scene {
  const AVFrame* picture = nullptr;
  const AVFrame* left_half = nullptr;  // If set, it covers that half.
  Orientation orientation;
  bool has_grid = false;
};

// A window on the desktop, which appears with its first scene. One thread makes, uses and destroys it, and a process
// has one at a time. Failures throw Error.
class DesktopWindow {
 public:
  static constexpr char close_key = 'q';

  // Throws UsageError if there is no display.
  explicit DesktopWindow(const std::string& title);
  ~DesktopWindow();

  // Fits the scene into the window.
  void show(const Scene& scene);
  // The keys pressed since the last call. Escape and closing the window give close_key. It redraws what needs that.
  std::string take_keys();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace undistort
